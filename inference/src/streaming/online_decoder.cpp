#include "streaming/online_decoder.h"

#include <algorithm>

namespace asr {

OnlineDecoder::OnlineDecoder(const RecognizerState& recognizer)
    : loaded_(*recognizer.loaded),
      plan_(recognizer.plan),
      features_(loaded_.model.front_end().options()),
      encoder_(loaded_.model) {
  loaded_.prepare_for_streams();
}

void OnlineDecoder::accept(std::span<const float> samples, bool is_last) {
  if (!first_sample_ && !samples.empty()) first_sample_ = samples[0];
  is_digital_silence_ = is_digital_silence_ &&
                        std::ranges::all_of(samples, [&](float sample) { return sample == first_sample_; });

  const ContextPool::Lease ctx = loaded_.contexts.lease();
  const std::optional<Sequence> encoded = encoder_.feed(*ctx, features_.feed(samples), is_last);
  if (!encoded) return;
  const Head& head = loaded_.model.head();
  if (!search_) search_ = head.new_search(plan_.options(), plan_.words());
  search_->advance(*ctx, head.project(*ctx, *encoded), is_last);
  frames_ += encoded->time();
}

void OnlineDecoder::restart() {
  features_.restart();
  encoder_ = EncoderStream(loaded_.model);
  search_.reset();
  frames_ = 0;
  first_sample_.reset();
  is_digital_silence_ = true;
}

std::vector<ScoredPath> OnlineDecoder::results() const {
  if (is_digital_silence_ || frames_ == 0) return {{}};
  return search_->results()[0];
}

}  // namespace asr
