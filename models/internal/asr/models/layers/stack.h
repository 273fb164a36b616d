#pragma once

#include "asr/layers/gather.h"
#include "asr/models/epilogue.h"

namespace asr {

/// Frame stacking (time reduction): concatenates every `stride` neighbouring frames into one.
struct StackConfig final : LayerConfig {
  Index stride = 1;
  EpilogueConfig epilogue;

  template <class Settings, class Self>
  static void fields(Settings& settings, Self& self) {
    settings.field("stride", self.stride, {1, 64});
    EpilogueConfig::fields(settings, self.epilogue);
  }

  std::string_view type() const override { return "stack"; }
  void read(SettingsReader& table) override { fields(table, *this); }
  void write(SettingsWriter& table) const override { fields(table, *this); }
  void validate(const SettingsReader& table, FrameShape input) const override {
    table.require_key("stride");
    epilogue.validate(table, *this, input);
  }

  FrameShape output(FrameShape input) const override { return {1, input.width() * stride}; }
  Window time_window() const override { return {stride, stride, 0, stride - 1}; }
  LayerCost cost(FrameShape /*input*/) const override { return {}; }
  std::optional<std::string> why_not_streaming() const override { return epilogue.why_not_streaming(); }
  std::unique_ptr<Layer> build(Parameters& parameters, const std::string& name,
                               FrameShape input) const override;
};

class StackLayer final : public Layer {
 public:
  StackLayer(Parameters& parameters, const std::string& name, const StackConfig& config, FrameShape input)
      : stride_(config.stride), epilogue_(parameters, name, config.epilogue, config.output(input).width()) {}

  Sequence forward(Context& ctx, const Sequence& x, const ForwardArgs& args) const override {
    return epilogue_(ctx, x, stack_frames(ctx, x, stride_), args);
  }

 private:
  Index stride_;
  Epilogue epilogue_;
};

inline std::unique_ptr<Layer> StackConfig::build(Parameters& parameters, const std::string& name,
                                                 FrameShape input) const {
  return std::make_unique<StackLayer>(parameters, name, *this, input);
}

}  // namespace asr
