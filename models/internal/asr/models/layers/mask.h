#pragma once

#include <algorithm>

#include "asr/layers/masking.h"
#include "asr/models/layers/identity.h"

namespace asr {

/// SpecAugment between layers, as in wav2vec2: training replaces spans of frames with a learned vector, and
/// zeroes spans of channels. At inference it is an identity layer, and it has the same settings as one.
struct MaskConfig final : IdentityConfig {
  std::string_view type() const override { return "mask"; }
  std::unique_ptr<Layer> build(Parameters& parameters, const std::string& name,
                               FrameShape input) const override;
};

class MaskLayer final : public Layer {
 public:
  MaskLayer(Parameters& parameters, const std::string& name, const MaskConfig& config, FrameShape input)
      : name_(name),
        fill_(&parameters.add(name + ".fill", {input.width()}, {})),
        epilogue_(parameters, name, config.epilogue, input.width()) {}

  Sequence forward(Context& ctx, const Sequence& x, const ForwardArgs& args) const override {
    return epilogue_(ctx, x, args.masks != nullptr ? apply_masks(ctx, x, *args.masks) : x, args);
  }

 private:
  Sequence apply_masks(Context& ctx, const Sequence& x, const Augmentation& masks) const {
    const RandomState& state = ctx.random();
    const Random random = Random(state.seed).fork(state.step).fork(name_);
    std::vector<float> frames(x.batch() * x.time(), 1);
    std::vector<float> channels(x.batch() * x.width(), 1);
    for (Index row = 0; row < x.batch(); ++row) {
      const Stripes stripes =
          draw_stripes(x.lengths.host()[row], x.width(), masks,
                       random.fork(state.utterances.empty() ? row : state.utterances.at(row)));
      for (const auto& [first, width] : stripes.of_frames)
        std::fill_n(frames.begin() + (row * x.time()) + first, width, 0.0F);
      for (const auto& [first, width] : stripes.of_bands)
        std::fill_n(channels.begin() + (row * x.width()) + first, width, 0.0F);
    }
    return mask(ctx, x, fill_->value, frames, channels);
  }

  std::string name_;
  const Parameter* fill_;
  Epilogue epilogue_;
};

inline std::unique_ptr<Layer> MaskConfig::build(Parameters& parameters, const std::string& name,
                                                FrameShape input) const {
  return std::make_unique<MaskLayer>(parameters, name, *this, input);
}

}  // namespace asr
