#include "asr/inference/segments.h"

#include <algorithm>
#include <map>

#include "subtitles/fragments.h"

namespace asr {

std::vector<Segment> segments_of(std::span<const Word> words) {
  constexpr double longest_seconds = 30;
  std::map<int, std::vector<Word>> channels;
  for (const Word& word : words) channels[word.channel].push_back(word);
  std::vector<Segment> segments;
  for (const auto& [channel, own] : channels) {
    bool is_open = false;
    for (const Fragment& fragment : fragments_of(own)) {
      if (is_open && fragment.end - segments.back().start <= longest_seconds) {
        segments.back().text += (fragment.follows_space ? " " : "") + fragment.text;
        segments.back().end = std::max(segments.back().end, fragment.end);
      } else {
        segments.push_back({fragment.start, fragment.end, fragment.text, channel});
      }
      is_open = fragment.after > Boundary::sentence;
    }
  }
  std::ranges::stable_sort(segments, {}, &Segment::start);
  return segments;
}

}  // namespace asr
