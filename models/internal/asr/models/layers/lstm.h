#pragma once

#include "asr/layers/lstm.h"
#include "asr/models/epilogue.h"

namespace asr {

/// An LSTM, optionally bidirectional, and optionally with a projection of its hidden state (LSTMP).
struct LstmConfig final : LayerConfig {
  Index hidden = 0;
  bool bidirectional = false;
  Index projection = 0;
  double forget_bias = 0;
  EpilogueConfig epilogue;

  template <class Settings, class Self>
  static void fields(Settings& settings, Self& self) {
    settings.field("hidden", self.hidden, layer_widths);
    settings.field("bidirectional", self.bidirectional);
    settings.field("projection", self.projection, optional_layer_widths);
    settings.field("forget_bias", self.forget_bias, {-10, 10});
    EpilogueConfig::fields(settings, self.epilogue);
  }

  std::string_view type() const override { return "lstm"; }
  void read(SettingsReader& table) override { fields(table, *this); }
  void write(SettingsWriter& table) const override { fields(table, *this); }
  void validate(const SettingsReader& table, FrameShape input) const override {
    table.require_key("hidden");
    if (projection >= hidden) table.reject("projection", "projection must be less than hidden");
    epilogue.validate(table, *this, input);
  }
  void validate_as_predictor(const SettingsReader& table) const override {
    if (bidirectional) table.reject("bidirectional", "a predictor cannot see later labels; remove this line");
    epilogue.validate_as_predictor(table);
  }

  FrameShape output(FrameShape /*input*/) const override { return {1, directions() * direction_width()}; }
  bool is_recurrent() const override { return true; }
  LayerCost cost(FrameShape input) const override {
    return {static_cast<double>(directions() * hidden) *
            ((4 * static_cast<double>(input.width() + direction_width())) + static_cast<double>(projection))};
  }
  std::optional<std::string> why_not_streaming() const override {
    return bidirectional ? "is a bidirectional LSTM" : epilogue.why_not_streaming();
  }
  std::unique_ptr<Layer> build(Parameters& parameters, const std::string& name,
                               FrameShape input) const override;

  Index directions() const { return bidirectional ? 2 : 1; }
  Index direction_width() const { return projection > 0 ? projection : hidden; }
};

class LstmLayer final : public Layer {
 public:
  LstmLayer(Parameters& parameters, const std::string& name, const LstmConfig& config, FrameShape input)
      : lstm_(
            parameters, name, input.width(),
            {config.hidden, config.bidirectional, config.projection, static_cast<float>(config.forget_bias)}),
        epilogue_(parameters, name, config.epilogue, config.output(input).width()) {}

  Sequence forward(Context& ctx, const Sequence& x, const ForwardArgs& args) const override {
    return epilogue_(ctx, x, args.state != nullptr ? step(ctx, x, args.state->tensors) : lstm_(ctx, x).output,
                     args);
  }

 private:
  // Only a unidirectional LSTM carries state, so the op's axis of directions has size 1.
  Sequence step(Context& ctx, const Sequence& x, std::vector<Tensor>& state) const {
    const auto add_axis = [](const Tensor& rows) { return rows.reshape({1, rows.dim(0), rows.dim(1)}); };
    const auto drop_axis = [](const Tensor& rows) { return rows.reshape({rows.dim(1), rows.dim(2)}); };
    const LstmResult result =
        lstm_(ctx, x, state.empty() ? LstmState() : LstmState{add_axis(state[0]), add_axis(state[1])});
    state = {drop_axis(result.last.hidden), drop_axis(result.last.cell)};
    return result.output;
  }

  Lstm lstm_;
  Epilogue epilogue_;
};

inline std::unique_ptr<Layer> LstmConfig::build(Parameters& parameters, const std::string& name,
                                                FrameShape input) const {
  return std::make_unique<LstmLayer>(parameters, name, *this, input);
}

}  // namespace asr
