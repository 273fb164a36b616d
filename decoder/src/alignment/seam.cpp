#include "asr/decoder/seam.h"

#include <algorithm>
#include <cstdlib>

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

}  // namespace asr
