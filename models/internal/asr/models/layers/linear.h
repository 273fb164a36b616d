#pragma once

#include "asr/layers/linear.h"
#include "asr/models/epilogue.h"

namespace asr {

/// A fully connected layer, applied to each frame.
struct LinearConfig final : LayerConfig {
  Index outputs = 0;
  double scale = 1;  ///< A constant factor of the output, after its activation, such as NeMo's xscaling.
  EpilogueConfig epilogue;

  template <class Settings, class Self>
  static void fields(Settings& settings, Self& self) {
    settings.field("outputs", self.outputs, layer_widths);
    settings.field("scale", self.scale, {1e-6, 1e6});
    EpilogueConfig::fields(settings, self.epilogue);
  }

  std::string_view type() const override { return "linear"; }
  void read(SettingsReader& table) override { fields(table, *this); }
  void write(SettingsWriter& table) const override { fields(table, *this); }
  void validate(const SettingsReader& table, FrameShape input) const override {
    table.require_key("outputs");
    epilogue.validate(table, *this, input);
  }
  void validate_as_predictor(const SettingsReader& table) const override {
    if (scale != 1) table.reject("scale", "a predictor's outputs cannot be scaled; remove this line");
    epilogue.validate_as_predictor(table);
  }

  FrameShape output(FrameShape /*input*/) const override { return {1, outputs}; }
  LayerCost cost(FrameShape input) const override {
    return {static_cast<double>(outputs) * static_cast<double>(input.width())};
  }
  std::optional<std::string> why_not_streaming() const override { return epilogue.why_not_streaming(); }
  std::unique_ptr<Layer> build(Parameters& parameters, const std::string& name,
                               FrameShape input) const override;
};

class LinearLayer final : public Layer {
 public:
  LinearLayer(Parameters& parameters, const std::string& name, const LinearConfig& config, FrameShape input)
      : linear_(parameters, name, input.width(), config.outputs),
        epilogue_(parameters, name, config.epilogue, config.outputs, static_cast<float>(config.scale)) {}

  Sequence forward(Context& ctx, const Sequence& x, const ForwardArgs& args) const override {
    return epilogue_(ctx, x, ModuleAccess::branch(ctx, linear_, x), args);
  }
  bool only_multiplies_input() const override { return !epilogue_.has_residual(); }
  std::optional<kernels::PredictorLayer> as_predictor_layer(Context& /*ctx*/) const override {
    const auto [weight, bias] = ModuleAccess::weights_of(linear_);
    return epilogue_.added_to(
        {static_cast<int>(weight.dim(1)), static_cast<int>(weight.dim(0)), 1, 1, weight.data(), bias.data()});
  }

 private:
  Linear linear_;
  Epilogue epilogue_;
};

inline std::unique_ptr<Layer> LinearConfig::build(Parameters& parameters, const std::string& name,
                                                  FrameShape input) const {
  return std::make_unique<LinearLayer>(parameters, name, *this, input);
}

}  // namespace asr
