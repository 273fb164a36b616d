// Chooses all the breaks together, as TeX does for a paragraph: each possible subtitle has a cost, and
// dynamic programming finds the cheapest sequence.

#include "asr/inference/subtitles.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <limits>
#include <optional>

#include "asr/inference/escaping.h"
#include "asr/inference/subtitle_script.h"
#include "subtitles/fragments.h"

namespace asr {
namespace {

constexpr double shortest_cue_seconds = 1;
constexpr double longest_cue_seconds = 7;
constexpr double columns_read_per_second = 17;

// The cost of ending a subtitle at each kind of `Boundary`. All other costs are on this scale.
double break_cost(Boundary boundary) {
  return std::array{0.0, 0.0, 2.0, 4.5, 7.0, 11.0}.at(static_cast<std::size_t>(boundary));
}

bool ends_sentence(const Fragment& fragment) { return fragment.after <= Boundary::sentence; }

class CuePlanner {
 public:
  CuePlanner(std::span<const Word> words, int columns)
      : fragments_(fragments_of(words)), line_columns_(columns) {
    for (const Fragment& fragment : fragments_)
      offsets_.push_back(offsets_.back() + fragment.columns + (fragment.follows_space ? 1 : 0));
    for (std::size_t next = 1; next <= fragments_.size(); ++next)
      break_costs_.push_back(cost_of_break_before(next));
  }

  // Returns all the words as one subtitle, however long it lasts, if they fit two lines.
  std::optional<Cue> single_cue() const {
    if (fragments_.empty() || !lay_out(0, fragments_.size())) return std::nullopt;
    return cue(0, fragments_.size());
  }

  std::vector<Cue> cheapest_cues() const {
    // For the fragments from each index on: their least cost, and where their first subtitle ends.
    const std::size_t count = fragments_.size();
    std::vector<double> costs(count + 1, std::numeric_limits<double>::infinity());
    std::vector<std::size_t> ends(count);
    costs[count] = 0;
    for (std::size_t first = count; first-- > 0;) {
      for (std::size_t end = first + 1; end == first + 1 || may_extend(first, end); ++end) {
        const std::optional<Layout> layout = lay_out(first, end);
        if (!layout) break;
        const double cost = layout->cost + cue_cost(first, end) + costs[end];
        if (cost > costs[first]) continue;
        costs[first] = cost;
        ends[first] = end;
      }
    }
    std::vector<Cue> cues;
    for (std::size_t first = 0; first < count; first = ends[first]) cues.push_back(cue(first, ends[first]));
    return cues;
  }

 private:
  struct Layout {
    std::size_t first_line_end;
    double cost;
  };

  // Each of these functions takes the fragments [first, end).
  int columns(std::size_t first, std::size_t end) const {
    return offsets_[end] - offsets_[first] - (fragments_[first].follows_space ? 1 : 0);
  }

  bool may_extend(std::size_t first, std::size_t end) const {
    return fragments_[end - 2].after != Boundary::silence &&
           fragments_[end - 1].end - fragments_[first].start <= longest_cue_seconds;
  }

  // The cost of a break before this fragment, which is higher a word or two from the end of a clause.
  double cost_of_break_before(std::size_t next) const {
    constexpr int near_columns = 12;
    const auto ends_clause = [&](std::size_t i) { return fragments_[i].after <= Boundary::clause; };
    if (ends_clause(next - 1)) return break_cost(fragments_[next - 1].after);
    bool strands_words = false;
    for (std::size_t end = next + 1; end <= fragments_.size() && columns(next, end) <= near_columns; ++end)
      strands_words = strands_words || ends_clause(end - 1);
    for (std::size_t first = next - 1; first > 0 && columns(first, next) <= near_columns; --first)
      strands_words = strands_words || ends_clause(first - 1);
    return break_cost(fragments_[next - 1].after) + (strands_words ? 4 : 0);
  }

  // Uses one line if that is enough. Two lines should be alike in width, and break at a good place.
  std::optional<Layout> lay_out(std::size_t first, std::size_t end) const {
    if (end == first + 1 || columns(first, end) <= line_columns_) return Layout{end, 0};
    std::optional<Layout> best;
    for (std::size_t middle = first + 1; middle < end && columns(first, middle) <= line_columns_; ++middle) {
      if (columns(middle, end) > line_columns_) continue;
      const double imbalance = (columns(first, middle) - columns(middle, end)) / 14.0;
      const double cost = (0.4 * break_costs_[middle]) + (imbalance * imbalance);
      if (!best || cost < best->cost) best = {middle, cost};
    }
    return best;
  }

  double cue_cost(std::size_t first, std::size_t end) const {
    constexpr int orphan_columns = 18;
    const Fragment& last = fragments_[end - 1];
    const bool is_whole = ends_sentence(last) && (first == 0 || ends_sentence(fragments_[first - 1]));
    double cost = 1 + break_costs_[end];
    // A few words cut off from their sentence are hard to follow, and one word more so.
    if (!is_whole)
      cost += (0.5 * std::max(orphan_columns - columns(first, end), 0)) + (end == first + 1 ? 6 : 0);
    // Sentences share a subtitle only if one of them would otherwise flash by.
    for (std::size_t i = first; i + 1 < end; ++i) {
      if (ends_sentence(fragments_[i])) cost += is_whole ? 2 : 6;
    }
    if (end == fragments_.size()) return cost;
    const double seconds_shown = fragments_[end].start - fragments_[first].start;
    return cost + (20 * std::max(shortest_cue_seconds - seconds_shown, 0.0));
  }

  std::string line(std::size_t first, std::size_t end) const {
    std::string text;
    for (std::size_t i = first; i < end; ++i)
      text.append(i > first && fragments_[i].follows_space ? " " : "").append(fragments_[i].text);
    return text;
  }

  Cue cue(std::size_t first, std::size_t end) const {
    const std::size_t middle = lay_out(first, end).value_or(Layout{end, 0}).first_line_end;
    Cue made{fragments_[first].start, fragments_[end - 1].end, {line(first, middle)}};
    if (middle < end) made.lines.push_back(line(middle, end));
    return made;
  }

  std::vector<Fragment> fragments_;
  int line_columns_;
  std::vector<int> offsets_{0};         // The columns before each fragment, were they all on one line.
  std::vector<double> break_costs_{0};  // For a break before each fragment, and after the last.
};

// Lengthens each subtitle to its reading time, but ends it before the next one.
std::vector<Cue> held_for_reading(std::vector<Cue> cues, double audio_end) {
  for (std::size_t i = 0; i < cues.size(); ++i) {
    Cue& cue = cues[i];
    double reading = 0;
    for (const std::string& line : cue.lines) reading += columns_of(line) / columns_read_per_second;
    reading = std::clamp(reading, shortest_cue_seconds, longest_cue_seconds);
    cue.end = std::max(cue.end, std::min(cue.start + reading, audio_end));
    if (i + 1 == cues.size()) break;
    cues[i + 1].start = std::max(cues[i + 1].start, cue.start);
    cue.end = std::min(cue.end, cues[i + 1].start);
  }
  return cues;
}

}  // namespace

std::vector<Cue> cues_of(std::span<const Word> words, double audio_end, int columns) {
  return held_for_reading(CuePlanner(words, columns).cheapest_cues(), audio_end);
}

std::vector<Cue> cues_of(const Transcript& aligned, const Script& script, double audio_end) {
  const std::vector<Script::TimedCue> given = script.cues(aligned);
  if (given.empty()) return cues_of(aligned.words, audio_end);
  std::vector<Cue> cues;
  for (const auto& [start, end, words, lines] : given) {
    if (!lines.empty() || words.empty()) {
      cues.push_back({start, end, lines});
      std::ranges::transform(lines, cues.back().lines.begin(), printable);
      continue;
    }
    const CuePlanner planner(words, subtitle_columns);
    const std::optional<Cue> whole = planner.single_cue();
    std::ranges::move(whole ? std::vector{*whole} : planner.cheapest_cues(), std::back_inserter(cues));
  }
  return held_for_reading(std::move(cues), audio_end);
}

}  // namespace asr
