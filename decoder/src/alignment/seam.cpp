#include "asr/decoder/seam.h"

#include <algorithm>
#include <cstdlib>

#include "asr/decoder/punctuation.h"

namespace asr {

Index join_overlapping(Path& earlier, const Path& later, Index first, Index end, Index tolerance) {
  const auto from = [](const Path& path, Index frame) {
    return std::ranges::lower_bound(path, frame, {}, &Emission::first) - path.begin();
  };
  const auto agree = [&](Index i, Index j) {
    return i < std::ssize(earlier) && j < std::ssize(later) && earlier[i].symbol == later[j].symbol &&
           std::abs(earlier[i].first - later[j].first) <= tolerance;
  };
  const Index middle = (first + end) / 2;
  Index kept = from(earlier, middle);
  Index skipped = from(later, middle);
  // The best join so far, ranked by the length of the agreeing run and then by closeness to the middle frame.
  std::pair<Index, Index> best{0, 0};
  for (Index i = from(earlier, first); i < std::ssize(earlier); ++i) {
    for (Index j = 0; j < from(later, end); ++j) {
      Index length = 0;
      while (agree(i + length, j + length)) ++length;
      for (Index step = 0; step < length; ++step) {
        const std::pair merit(length, -std::abs(earlier[i + step].first - middle));
        if (merit <= best) continue;
        best = merit;
        kept = i + step + 1;
        skipped = j + step + 1;
      }
    }
  }
  const Index seam = best.first == 0 ? middle : std::max(earlier[kept - 1].end, later[skipped - 1].end);
  earlier.resize(kept);
  for (Emission emission : std::span(later).subspan(skipped)) {
    if (!earlier.empty()) emission.first = std::max(emission.first, earlier.back().first);
    emission.end = std::max(emission.end, emission.first + 1);
    earlier.push_back(emission);
  }
  return seam;
}

void drop_leading_words(Path& path, Index frames, std::span<const std::string> spellings, Index longest_gap) {
  const auto ends_word = [&](const Emission& last, const Emission& next) {
    return spellings[last.symbol].ends_with(' ') || spellings[next.symbol].starts_with(' ') ||
           next.first > std::min(last.end, frames) + longest_gap;
  };
  auto kept = std::ranges::lower_bound(path, frames, {}, &Emission::first);
  while (kept != path.end() && (is_only_punctuation(spellings[kept->symbol]) ||
                                (kept != path.begin() && !ends_word(*std::prev(kept), *kept))))
    ++kept;
  path.erase(path.begin(), kept);
}

}  // namespace asr
