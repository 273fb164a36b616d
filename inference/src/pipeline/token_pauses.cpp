#include "pipeline/token_pauses.h"

#include <algorithm>
#include <cmath>

namespace asr {

void trim_pauses(Path& path, const std::vector<bool>& has_sound, double frame_seconds) {
  const Index shortest_pause = std::llround(0.16 / frame_seconds);
  // A longer token has taken in music, or speech that was skipped.
  const Index longest_token = std::llround(1.0 / frame_seconds);
  for (Emission& token : path) {
    // The longest run of sound in the token, where a run bridges short pauses.
    Index best_first = token.first;
    Index best_end = token.first;
    for (Index frame = token.first, first = -1, end = -1; frame < std::min(token.end, std::ssize(has_sound));
         ++frame) {
      if (!has_sound[frame]) continue;
      if (first < 0 || frame - end >= shortest_pause) first = frame;
      end = frame + 1;
      if (end - first < best_end - best_first) continue;
      best_first = first;
      best_end = end;
    }
    if (best_end > best_first) {
      if (best_first - token.first >= shortest_pause / 2) token.first = best_first;
      if (token.end - best_end >= shortest_pause / 2) token.end = best_end;
    }
    token.end = std::min(token.end, token.first + longest_token);
  }
}

}  // namespace asr
