// Chooses the cuts for a model with a fixed window, as Whisper has. A short chunk costs such a model as much
// as a full one, so each chunk runs to a good pause late in the window.

#include <algorithm>
#include <cmath>

#include "audio/chunking/cuts.h"

namespace asr {
namespace {

class WindowCutter {
 public:
  WindowCutter(const Loudness& loudness, int sample_rate, FixedWindow window)
      : loudness_(loudness), sample_rate_(sample_rate), window_(window) {}

  std::vector<Cut> choose(SampleRange range) {
    // A long pause is left out of its neighbours, because the model invents words in one.
    const Index long_pause = samples(5);
    const Index margin = samples(1);
    Index start = range.begin;
    for (SampleRange pause : loudness_.pauses()) {
      pause.begin = std::max(pause.begin, range.begin);
      if (pause.length() < long_pause) continue;
      const Cut cut{{pause.begin + (pause.begin > range.begin ? margin : 0),
                     pause.end - (pause.end < range.end ? margin : 0)},
                    false};
      separate_levels({start, cut.begin});
      add(cut);
      start = cut.end;
    }
    separate_levels({start, range.end});
    return cuts_;
  }

 private:
  Index samples(double seconds) const { return std::llround(seconds * sample_rate_); }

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
    for (SampleRange pause : loudness_.pauses()) {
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
  std::vector<Cut> cuts_;
};

}  // namespace

std::vector<Cut> choose_window_cuts(const Loudness& loudness, SampleRange range, int sample_rate,
                                    FixedWindow window) {
  return WindowCutter(loudness, sample_rate, window).choose(range);
}

}  // namespace asr
