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
      divide({start, cut.begin});
      cuts_.push_back(cut);
      window_.starts_with_context = false;
      start = cut.end;
    }
    divide({start, range.end});
    return cuts_;
  }

 private:
  Index samples(double seconds) const { return std::llround(seconds * sample_rate_); }

  void divide(SampleRange stretch) {
    for (;;) {
      const Index room = window_.samples - (window_.starts_with_context ? window_.context : 0);
      if (stretch.length() <= room) return;
      cuts_.push_back(best_cut({stretch.begin, stretch.begin + room}));
      window_.starts_with_context = cuts_.back().has_context;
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
