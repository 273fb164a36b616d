#include "pipeline/token_pauses.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "asr/decoder/punctuation.h"

namespace asr {
namespace {

struct SoundRun {
  Index first;
  Index end;
};

// The runs of sound within a token. A run bridges the pauses that are shorter than `shortest_pause`.
std::vector<SoundRun> runs_within(const Emission& token, const std::vector<bool>& has_sound,
                                  Index shortest_pause) {
  std::vector<SoundRun> runs;
  for (Index frame = token.first; frame < std::min(token.end, std::ssize(has_sound)); ++frame) {
    if (!has_sound[frame]) continue;
    if (runs.empty() || frame - runs.back().end >= shortest_pause) runs.push_back({frame, frame});
    runs.back().end = frame + 1;
  }
  return runs;
}

}  // namespace

// The lead is a compromise between the sizes of Whisper. It was measured against wav2vec2's alignment, on
// speechocean762's training set.
void delay_tokens(Path& path, const std::vector<bool>& has_sound, double frame_seconds) {
  const Index lead = std::llround(0.08 / frame_seconds);
  const auto delayed = [&](Index frame) {
    const Index last = std::min(frame + lead, std::ssize(has_sound) - 1);
    while (frame < last && !(has_sound[frame] && (frame == 0 || !has_sound[frame - 1]))) ++frame;
    return frame;
  };
  for (Emission& token : path) {
    token.first = delayed(token.first);
    token.end = delayed(token.end);
  }
}

void trim_pauses(Path& path, std::span<const std::string> spellings, const std::vector<bool>& has_sound,
                 double frame_seconds) {
  const Index shortest_pause = std::llround(0.08 / frame_seconds);
  const Index shortest_syllable = std::llround(0.16 / frame_seconds);
  // A longer token has taken in music, or speech that was skipped.
  const Index longest_token = std::llround(1.0 / frame_seconds);
  for (std::size_t i = 0; i < path.size(); ++i) {
    Emission& token = path[i];
    // The first token of a phrase takes in all that comes before it, so its own sound is at its end.
    const bool opens_phrase = i + 1 < path.size() && !is_only_punctuation(spellings[token.symbol]) &&
                              (i == 0 || is_only_punctuation(spellings[path[i - 1].symbol]));
    if (const std::vector<SoundRun> runs = runs_within(token, has_sound, shortest_pause); !runs.empty()) {
      // A word takes in the end of the word before it, and the pause between them. So its own sound is the
      // last, unless that is only a click or the onset of the next word.
      const auto length = [](SoundRun run) { return run.end - run.first; };
      const auto is_syllable = [&](SoundRun run) { return length(run) >= shortest_syllable; };
      const bool starts_word = spellings[token.symbol].starts_with(' ');
      const SoundRun own = opens_phrase || (starts_word && std::ranges::any_of(runs, is_syllable))
                               ? std::ranges::max(std::views::reverse(runs), {}, is_syllable)
                               : std::ranges::max(runs, {}, length);
      token.first = own.first;
      if (!opens_phrase && token.end - own.end >= shortest_pause) token.end = own.end;
    }
    if (token.end - token.first <= longest_token) continue;
    if (opens_phrase) {
      token.first = token.end - (longest_token / 4);
    } else {
      token.end = token.first + longest_token;
    }
  }
}

}  // namespace asr
