#pragma once

#include "asr/core/check.h"
#include "asr/layers/gather.h"
#include "asr/layers/pointwise.h"
#include "asr/models/layer.h"

namespace asr {

/// Adds row t of `table`, [positions, width], to frame t of each utterance. Throws if an utterance is longer.
inline Sequence add_positions(Context& ctx, const Sequence& x, const Tensor& table) {
  require(x.lengths.longest() <= table.dim(0), "the model has positions for {} steps, and cannot take {}",
          table.dim(0), x.lengths.longest());
  std::vector<std::int32_t> rows;
  for (const std::int32_t length : x.lengths.host()) {
    for (std::int32_t time = 0; time < x.time(); ++time) rows.push_back(time < length ? time : -1);
  }
  return add(ctx, x, {gather_rows(ctx, table, rows).reshape(x.values.shape()), x.lengths});
}

class PositionsLayer final : public Layer {
 public:
  PositionsLayer(Parameters& parameters, const std::string& name, Index frames, Index width)
      : table_(&parameters.add(name + ".table", {frames, width}, {.spread = 0.03F})) {}

  Sequence forward(Context& ctx, const Sequence& x, const ForwardArgs& /*args*/) const override {
    return add_positions(ctx, x, table_->value);
  }

 private:
  const Parameter* table_;
};

/// Absolute position embeddings, from a stored table.
struct PositionsConfig final : LayerConfig {
  static constexpr Range frame_counts{1, 65536};

  Index frames = 1500;

  std::string_view type() const override { return "positions"; }
  void read(SettingsReader& table) override { table.field("frames", frames, frame_counts); }
  void write(SettingsWriter& table) const override { table.field("frames", frames, frame_counts); }
  void validate(const SettingsReader& table, FrameShape /*input*/) const override {
    table.require_key("frames");
  }

  FrameShape output(FrameShape input) const override { return input; }
  LayerCost cost(FrameShape input) const override { return {static_cast<double>(frames * input.width())}; }
  std::optional<std::string> why_not_streaming() const override { return "has absolute positions"; }
  std::unique_ptr<Layer> build(Parameters& parameters, const std::string& name,
                               FrameShape input) const override {
    return std::make_unique<PositionsLayer>(parameters, name, frames, input.width());
  }
};

}  // namespace asr
