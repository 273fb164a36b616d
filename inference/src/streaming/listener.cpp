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
  const std::vector<float> encoded = encoder_.feed(*ctx, features_.feed(samples), is_last);
  if (!encoded.empty())
    search(*ctx, Sequence::from_host(*ctx, {&encoded, 1}, transcriber_.model().encoder_width()));
}

void Listener::search(Context& ctx, const Sequence& encoded) {
  const Model& model = transcriber_.model();
  const Decoder& decoder = transcriber_.decoder();
  if (model.transducer() != nullptr) {
    const std::unique_ptr<TransducerScorer> scorer = model.transducer()->scorer(ctx, encoded);
    if (!transducer_)
      transducer_ = TransducerSearch::make(1, scorer->start(), decoder.options(), decoder.words());
    transducer_->advance(*scorer, encoded.lengths.host());
  } else {
    if (!ctc_)
      ctc_ = std::make_unique<CtcSearch>(model.description().vocabulary.classes(), decoder.options(),
                                         decoder.words());
    ctc_->advance(model.ctc_logits_on_host(ctx, encoded)[0]);
  }
  frames_ += encoded.time();
}

void Listener::restart() {
  features_.restart();
  encoder_ = EncoderStream(transcriber_.model());
  ctc_.reset();
  transducer_.reset();
  frames_ = 0;
  first_sample_.reset();
  is_silent_ = true;
}

std::vector<ScoredPath> Listener::results() const {
  if (is_silent_ || frames_ == 0) return {{}};
  return ctc_ ? ctc_->results() : transducer_->results()[0];
}

}  // namespace asr
