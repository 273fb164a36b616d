#pragma once

#include <fmt/format.h>

#include <utility>

#include "asr/layers/convolution.h"
#include "asr/models/epilogue.h"

namespace asr {

/// A convolution over time (conv1d), or over time and frequency bands (conv2d).
struct ConvConfig final : LayerConfig {
  /// With an even kernel, `same` puts the extra zero frame after the utterance, and `same_lower` before it.
  enum class Padding : std::uint8_t { same, same_lower, none };

  explicit ConvConfig(int dimensions = 1) : is_2d(dimensions == 2) {}

  bool is_2d;
  Index channels = 0;
  Index kernel = 1;
  Index stride = 1;
  bool causal = false;
  Index groups = 1;
  Padding padding = Padding::same;
  bool bias = true;
  bool weight_norm = false;
  Index band_kernel = 1;
  Index band_stride = 1;
  EpilogueConfig epilogue;

  template <class Settings, class Self>
  static void fields(Settings& settings, Self& self) {
    settings.field("channels", self.channels, layer_widths);
    settings.field("kernel", self.kernel, {1, 1024});
    settings.field("stride", self.stride, {1, 64});
    settings.field("causal", self.causal);
    settings.field("groups", self.groups, layer_widths);
    settings.choice("padding", self.padding,
                    {{"same", Padding::same}, {"same-lower", Padding::same_lower}, {"none", Padding::none}});
    settings.field("bias", self.bias);
    settings.field("weight_norm", self.weight_norm);
    if (self.is_2d) {
      settings.field("band_kernel", self.band_kernel, {1, 1024});
      settings.field("band_stride", self.band_stride, {1, 64});
    }
    EpilogueConfig::fields(settings, self.epilogue);
  }

  std::string_view type() const override { return is_2d ? "conv2d" : "conv1d"; }
  void read(SettingsReader& table) override { fields(table, *this); }
  void write(SettingsWriter& table) const override { fields(table, *this); }
  void validate(const SettingsReader& table, FrameShape input) const override {
    table.require_key("channels");
    if (input_channels(input) % groups != 0 || channels % groups != 0) {
      table.reject("groups", fmt::format("groups must divide the {} input and {} output channels",
                                         input_channels(input), channels));
    }
    if (causal && padding != Padding::same)
      table.reject("padding", "a causal convolution has all its padding in the past; remove this line");
    if (epilogue.residual && padding == Padding::none && kernel > 1)
      table.reject("padding", "a residual layer must keep its input's length; remove this line");
    epilogue.validate(table, *this, input);
  }
  void validate_as_predictor(const SettingsReader& table) const override {
    if (is_2d) LayerConfig::validate_as_predictor(table);
    epilogue.validate_as_predictor(table);
    if (weight_norm)
      table.reject("weight_norm", "a predictor's weights are used as they are; remove this line");
    if (stride != 1) table.reject("stride", "a predictor needs a row for each label; remove this line");
    if (kernel > 1 && !causal)
      table.reject("kernel", "a predictor cannot see later labels; add causal = true");
  }

  FrameShape output(FrameShape input) const override {
    return {is_2d ? band_window().output_length(input.bands) : 1, channels};
  }
  Window time_window() const override {
    if (padding == Padding::none) return {kernel, stride};
    Window window = causal ? Window::causal(kernel, stride) : Window::centred(kernel, stride);
    if (padding == Padding::same_lower) std::swap(window.pad_before, window.pad_after);
    return window;
  }
  LayerCost cost(FrameShape input) const override {
    return {static_cast<double>(channels) * static_cast<double>(input_channels(input)) *
            static_cast<double>(kernel * band_kernel) / static_cast<double>(groups)};
  }
  std::optional<std::string> why_not_streaming() const override { return epilogue.why_not_streaming(); }
  std::unique_ptr<Layer> build(Parameters& parameters, const std::string& name,
                               FrameShape input) const override;

  Window band_window() const { return Window::centred(band_kernel, band_stride); }
  Index input_channels(FrameShape input) const { return is_2d ? input.channels : input.width(); }
};

class ConvLayer final : public Layer {
 public:
  ConvLayer(Parameters& parameters, const std::string& name, const ConvConfig& config, FrameShape input)
      : convolution_(parameters, name, config.input_channels(input), config.channels,
                     {config.time_window(), config.band_window(), config.groups},
                     ConvolutionExtras{config.bias, config.weight_norm}),
        epilogue_(parameters, name, config.epilogue, config.output(input).width()) {}

  Sequence forward(Context& ctx, const Sequence& x, const ForwardArgs& args) const override {
    return epilogue_.convolve(ctx, x, ModuleAccess::weights_of(ctx, convolution_), args);
  }
  bool only_multiplies_input() const override { return !epilogue_.has_residual(); }
  std::optional<kernels::PredictorLayer> as_predictor_layer(Context& ctx) const override {
    const ConvolutionWeights own = ModuleAccess::weights_of(ctx, convolution_);
    const Tensor& weight = own.weight.values();  // [outputs, taps, 1, inputs / groups]
    return epilogue_.added_to({static_cast<int>(weight.dim(3) * own.options.groups),
                               static_cast<int>(weight.dim(0)), static_cast<int>(weight.dim(1)),
                               static_cast<int>(own.options.groups), weight.data(), own.bias.data()});
  }

 private:
  Convolution convolution_;
  Epilogue epilogue_;
};

inline std::unique_ptr<Layer> ConvConfig::build(Parameters& parameters, const std::string& name,
                                                FrameShape input) const {
  return std::make_unique<ConvLayer>(parameters, name, *this, input);
}

}  // namespace asr
