#include "pipeline/progress_meter.h"

#include <algorithm>
#include <utility>

namespace asr {

void ProgressMeter::begin_window(const AudioWindow& window) {
  new_samples_.clear();
  for (const AudioWindow::Chunk& chunk : window.chunks) {
    Position& reached = reached_[chunk.recording];
    if (reached.channel != chunk.channel) reached = {chunk.channel};
    new_samples_.push_back(std::max<Index>(chunk.audio.start + chunk.length - reached.samples, 0));
    reached.samples += new_samples_.back();
    done_after_window_ += new_samples_.back();
  }
  for (const AudioWindow::End& end : window.ends) {
    done_after_window_ += std::max<Index>(end.samples - reached_[end.recording].samples, 0);
    reached_.erase(end.recording);
  }
}

// A batch may be retried in halves, so each chunk is counted only the first time.
void ProgressMeter::finish_batch(std::span<const Example> batch) {
  for (const Example& chunk : batch) done_ += std::exchange(new_samples_[chunk.utterance], 0);
  report();
}

void ProgressMeter::finish_window() {
  done_ = done_after_window_;
  report();
}

void ProgressMeter::report() const {
  if (report_) report_(static_cast<double>(done_) / sample_rate_);
}

}  // namespace asr
