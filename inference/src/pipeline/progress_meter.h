#pragma once

#include <functional>
#include <map>

#include "asr/data/batch_plan.h"
#include "pipeline/window_reader.h"

namespace asr {

/// Counts the seconds of audio that the pipeline has decoded. Audio that two chunks share counts once, and
/// digital silence counts too, so the count ends at the recordings' total length.
class ProgressMeter {
 public:
  /// `report` may be empty.
  ProgressMeter(int sample_rate, std::function<void(double seconds)> report)
      : sample_rate_(sample_rate), report_(std::move(report)) {}

  void begin_window(const AudioWindow& window);
  void finish_batch(std::span<const Example> batch);
  void finish_window();

 private:
  struct Position {
    int channel = 0;
    Index samples = 0;
  };

  void report() const;

  int sample_rate_;
  std::function<void(double)> report_;
  std::map<std::size_t, Position> reached_;  // For each recording that has not ended.
  std::vector<Index> new_samples_;           // What each chunk of the window adds to the count.
  Index done_ = 0;
  Index done_after_window_ = 0;
};

}  // namespace asr
