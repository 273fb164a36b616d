// Chooses the cuts for a model with a fixed window, as Whisper has. A short chunk costs such a model as much
// as a full one, so each chunk runs to a good pause late in the window.

#include <algorithm>
#include <cmath>

#include "audio/chunking/cuts.h"

namespace asr {
namespace {

// A long pause is left out of its neighbours, except for a margin, because the model invents words in one.
constexpr double long_pause_seconds = 5;
constexpr double margin_seconds = 1;

std::vector<SampleRange> gaps_between(std::span<const SampleRange> voice, SampleRange range) {
  std::vector<SampleRange> gaps;
  for (const SampleRange& each : voice) {
    if (each.begin > range.begin) gaps.push_back({range.begin, each.begin});
    range.begin = std::max(range.begin, each.end);
  }
  if (range.length() > 0) gaps.push_back(range);
  return gaps;
}

class WindowCutter {
 public:
  WindowCutter(const Loudness& loudness, int sample_rate, FixedWindow window)
      : loudness_(loudness), sample_rate_(sample_rate), window_(window), pauses_(loudness.pauses()) {}

  std::vector<Cut> choose(const std::optional<std::vector<SampleRange>>& voice, SampleRange range) && {
    if (!voice) {
      separate_long_pauses(range);
      return std::move(cuts_);
    }
    // Over music, only the voice shows the pauses.
    for (const SampleRange& gap : gaps_between(*voice, range)) {
      if (gap.length() < samples(long_pause_seconds)) pauses_.push_back(gap);
    }
    std::vector<Index> ends = edges_of_voice(*voice, range, sample_rate_);
    ends.push_back(range.end);
    for (const Index end : ends) {
      const auto is_inside = [&](SampleRange each) { return each.begin < end && each.end > range.begin; };
      if (std::ranges::any_of(*voice, is_inside)) {
        separate_levels({range.begin, end});
      } else {
        divide({range.begin, end});
      }
      if (end < range.end) add({{end, end}, false});
      range.begin = end;
    }
    return std::move(cuts_);
  }

 private:
  Index samples(double seconds) const { return std::llround(seconds * sample_rate_); }

  void separate_long_pauses(SampleRange range) {
    const Index margin = samples(margin_seconds);
    Index start = range.begin;
    for (SampleRange pause : loudness_.pauses()) {
      pause.begin = std::max(pause.begin, range.begin);
      if (pause.length() < samples(long_pause_seconds)) continue;
      const Cut cut{{pause.begin + (pause.begin > range.begin ? margin : 0),
                     pause.end - (pause.end < range.end ? margin : 0)},
                    false};
      separate_levels({start, cut.begin});
      add(cut);
      start = cut.end;
    }
    separate_levels({start, range.end});
  }

  void add(const Cut& cut) {
    cuts_.push_back(cut);
    window_.starts_with_context = cut.has_context;
  }

  // The model passes over a soft speaker who shares a window with a loud one. One may follow the other with
  // no pause, so this looks for steps in the level itself.
  void separate_levels(SampleRange stretch) {
    const Index side = samples(2);
    const Index step = samples(0.05);
    const Index reach = samples(0.3);
    const auto rises = [&](Index at) { return is_far_softer({at - side, at}, {at, at + side}); };
    for (Index at = stretch.begin + side; at + side + step <= stretch.end; at += step) {
      const bool falls = is_far_softer({at, at + side}, {at - side, at});
      if (!falls && (!rises(at) || rises(at + step))) continue;
      const Index point = quietest_point(falls ? SampleRange{at, at + reach} : SampleRange{at - reach, at});
      divide({stretch.begin, point});
      add({{point, point}, false});
      stretch.begin = point;
      at = point + side;
    }
    divide(stretch);
  }

  // A pause is not soft speech.
  bool is_far_softer(SampleRange soft, SampleRange loud) const {
    constexpr float least_step_db = 18;
    if (loudness_.peak(loud) - loudness_.peak(soft) <= least_step_db) return false;
    Index paused = 0;
    for (const SampleRange& pause : loudness_.pauses())
      paused += std::max<Index>(std::min(pause.end, soft.end) - std::max(pause.begin, soft.begin), 0);
    return 4 * paused < 3 * soft.length();
  }

  Index quietest_point(SampleRange range) const {
    const Index half = samples(0.02);
    const auto level_at = [&](Index at) { return loudness_.peak({at - half, at + half}); };
    Index best = range.begin;
    for (Index at = range.begin; at <= range.end; at += half) {
      if (level_at(at) < level_at(best)) best = at;
    }
    return best;
  }

  void divide(SampleRange stretch) {
    for (;;) {
      const Index room = window_.samples - (window_.starts_with_context ? window_.context : 0);
      if (stretch.length() <= room) return;
      add(best_cut({stretch.begin, stretch.begin + room}));
      stretch.begin = cuts_.back().end;
    }
  }

  // A longer and a later pause is better. With none in the last two thirds, the chunks overlap instead.
  Cut best_cut(SampleRange room) const {
    const Index shortest_pause = samples(0.2);  // A shorter one may be the closure of a consonant.
    const Index ample_pause = samples(0.8);
    Cut best{{room.end - window_.context, room.end - window_.context}, true};
    double best_merit = 0;
    for (SampleRange pause : pauses_) {
      pause.end = std::min(pause.end, room.end);
      const Index point = (pause.begin + pause.end) / 2;
      if (pause.length() < shortest_pause || point < room.begin + (room.length() / 3)) continue;
      const double share = static_cast<double>(point - room.begin) / static_cast<double>(room.length());
      const double merit = static_cast<double>(std::min(pause.length(), ample_pause)) * share * share;
      if (merit <= best_merit) continue;
      best = {{point, point}, false};
      best_merit = merit;
    }
    return best;
  }

  const Loudness& loudness_;
  int sample_rate_;
  FixedWindow window_;
  std::vector<SampleRange> pauses_;  // The places to cut at, in no order.
  std::vector<Cut> cuts_;
};

}  // namespace

std::vector<Index> edges_of_voice(std::span<const SampleRange> voice, SampleRange range, int sample_rate) {
  const Index margin = std::llround(margin_seconds * sample_rate);
  std::vector<Index> edges;
  for (const SampleRange& gap : gaps_between(voice, range)) {
    if (gap.length() < std::llround(long_pause_seconds * sample_rate)) continue;
    if (gap.begin > range.begin) edges.push_back(gap.begin + margin);
    if (gap.end < range.end) edges.push_back(gap.end - margin);
  }
  return edges;
}

std::vector<Cut> choose_window_cuts(const Loudness& loudness,
                                    const std::optional<std::vector<SampleRange>>& voice, SampleRange range,
                                    int sample_rate, FixedWindow window) {
  return WindowCutter(loudness, sample_rate, window).choose(voice, range);
}

}  // namespace asr
