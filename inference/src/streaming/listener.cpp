#include "streaming/listener.h"

#include <algorithm>

namespace asr {

Listener::Listener(const Transcriber& transcriber)
    : transcriber_(transcriber),
      features_(transcriber.model().front_end().options()),
      encoder_(transcriber.model()) {
  transcriber.shared().prepare_for_streams();
}

void Listener::hear(std::span<const float> samples, bool is_last) {
  if (!first_sample_ && !samples.empty()) first_sample_ = samples[0];
  is_silent_ =
      is_silent_ && std::ranges::all_of(samples, [&](float sample) { return sample == first_sample_; });

  const SharedModel::Lease ctx = transcriber_.shared().lease();
  const std::optional<Sequence> encoded = encoder_.feed(*ctx, features_.feed(samples), is_last);
  if (!encoded) return;
  const Head& head = transcriber_.model().head();
  if (!search_) search_ = head.new_search(transcriber_.decoder().options(), transcriber_.decoder().words());
  search_->advance(*ctx, head.project(*ctx, *encoded), is_last);
  frames_ += encoded->time();
}

void Listener::restart() {
  features_.restart();
  encoder_ = EncoderStream(transcriber_.model());
  search_.reset();
  frames_ = 0;
  first_sample_.reset();
  is_silent_ = true;
}

std::vector<ScoredPath> Listener::results() const {
  if (is_silent_ || frames_ == 0) return {{}};
  return search_->results()[0];
}

}  // namespace asr
