#pragma once

#include "asr/models/model.h"

namespace asr {

/// Runs `body` while the model's adapters are multiplied by `scale`, as they will be once they are merged.
/// Afterwards they have their own bits again, unless `body` throws.
inline void with_scaled_adapters(Context& ctx, const Model& model, double scale, FunctionRef<void()> body) {
  std::vector<std::pair<Tensor, std::vector<float>>> originals;
  for (const Parameter& parameter : model.parameters()) {
    if (scale != 1 && parameter.name.ends_with(WeightAccess::lora_up))
      originals.emplace_back(parameter.value, parameter.value.to_host(ctx));
  }
  const auto upload = [&](float factor) {
    for (auto [tensor, values] : originals) {
      for (float& value : values) value *= factor;
      tensor.upload(ctx, values.data(), tensor.bytes());
    }
    if (!originals.empty()) WeightAccess::after_other_change(model.parameters());
  };
  upload(static_cast<float>(scale));
  body();
  upload(1);
}

}  // namespace asr
