#pragma once

#include "asr/models/epilogue.h"

namespace asr {

/// A layer with no op of its own, for a norm, an activation or dropout that stands alone.
struct IdentityConfig : LayerConfig {
  EpilogueConfig epilogue;

  std::string_view type() const override { return "identity"; }
  void read(SettingsReader& table) override { EpilogueConfig::fields(table, epilogue); }
  void write(SettingsWriter& table) const override { EpilogueConfig::fields(table, epilogue); }
  void validate(const SettingsReader& table, FrameShape input) const override {
    epilogue.validate(table, *this, input);
  }

  FrameShape output(FrameShape input) const override { return input; }
  LayerCost cost(FrameShape /*input*/) const override { return {}; }
  std::optional<std::string> why_not_streaming() const override { return epilogue.why_not_streaming(); }
  std::unique_ptr<Layer> build(Parameters& parameters, const std::string& name,
                               FrameShape input) const override;
};

class IdentityLayer final : public Layer {
 public:
  IdentityLayer(Parameters& parameters, const std::string& name, const IdentityConfig& config,
                FrameShape input)
      : epilogue_(parameters, name, config.epilogue, input.width()) {}

  Sequence forward(Context& ctx, const Sequence& x, const ForwardArgs& args) const override {
    return epilogue_(ctx, x, x, args);
  }

 private:
  Epilogue epilogue_;
};

inline std::unique_ptr<Layer> IdentityConfig::build(Parameters& parameters, const std::string& name,
                                                    FrameShape input) const {
  return std::make_unique<IdentityLayer>(parameters, name, *this, input);
}

}  // namespace asr
