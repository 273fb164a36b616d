#include "alignment/anchors.h"

#include <algorithm>

#include "alignment/edit_distance.h"

namespace asr {

std::vector<SearchWindow> windows_between_anchors(const PrunedScores& scores,
                                                  std::span<const WordLabels> words, std::int32_t space) {
  constexpr Index margin_labels = 64;
  // An anchor needs a local error rate below this. Unrelated texts differ in over 0.4 of their letters, even
  // with an alphabet of three.
  constexpr double max_error_rate = 0.25;

  std::vector<std::int32_t> written;
  std::vector<Index> word_of;
  for (Index word = 0; word < std::ssize(words); ++word) {
    written.insert(written.end(), words[word].begin(), words[word].end());
    word_of.resize(written.size(), word);
  }
  Path greedy = scores.greedy_path();
  std::erase_if(greedy, [=](const Emission& emission) { return emission.symbol == space; });
  std::vector<std::int32_t> heard(greedy.size());
  std::ranges::transform(greedy, heard.begin(), &Emission::symbol);

  const SearchWindow whole{0, std::ssize(scores.steps()), 0, std::ssize(words) + 1};
  std::vector<SearchWindow> windows{whole};
  const std::vector<Waypoint> path = shortest_edit_path(written, heard, Tie::leftmost);
  for (std::size_t i = 1; i + 1 < path.size(); ++i) {
    const auto edits = static_cast<double>(path[i + 1].edits - path[i - 1].edits);
    if (edits > max_error_rate * static_cast<double>(path[i + 1].row - path[i - 1].row)) continue;
    const Index step = greedy[path[i].column].first;
    const Index before = path[i].row - margin_labels;
    const Index after = path[i].row + margin_labels;
    windows.back().end_step = step;
    windows.back().end_word = after < std::ssize(written) ? word_of[after] + 1 : whole.end_word;
    windows.push_back({step, whole.end_step, before > 0 ? word_of[before] : 0, whole.end_word});
  }
  return windows;
}

}  // namespace asr
