#include "asr/models/architecture.h"

#include <fmt/ranges.h>

#include <array>
#include <filesystem>

#include "asr/core/check.h"
#include "asr/data/text_file.h"
#include "asr/models/settings.h"

namespace asr {
namespace {

struct Preset {
  std::string_view name;
  std::string_view toml;
};

constexpr std::array preset_files{
#include "presets.inc"
};

using Type = LayerSpec::Type;

template <class Settings, class Options>
void feature_fields(Settings& settings, Options& options) {
  // The only kind so far. It is stored so that model files say what they mean.
  enum class Kind : std::uint8_t { log_mel };
  Kind kind = Kind::log_mel;  // NOLINT(misc-const-correctness): a reader sets it
  settings.choice("type", kind, {"log-mel"});
  settings.field("sample_rate", options.sample_rate, {4000, 192000});
  settings.field("bands", options.bands, {1, 512});
  settings.field("window_ms", options.window_ms, {1, 200});
  settings.field("hop_ms", options.hop_ms, {1, 200});
  settings.field("low_hz", options.low_hz, {0, 96000});
  settings.field("floor", options.floor, {1e-30, 1e3});
  settings.choice("normalization", options.normalization, {"utterance", "none"});
}

std::string_view size_key(Type type) {
  if (type == Type::lstm) return "hidden";
  return type == Type::linear ? "outputs" : "channels";
}

template <class Settings, class Layer>
void layer_fields(Settings& settings, Layer& layer) {
  constexpr double widest = 65536;
  settings.choice("type", layer.type, {"conv1d", "conv2d", "lstm", "linear"});
  settings.field(size_key(layer.type), layer.size, {1, widest});
  if (layer.type == Type::conv1d || layer.type == Type::conv2d) {
    settings.field("kernel", layer.kernel, {1, 1024});
    settings.field("stride", layer.stride, {1, 64});
    settings.field("causal", layer.causal);
    settings.field("groups", layer.groups, {1, widest});
  }
  if (layer.type == Type::conv2d) {
    settings.field("band_kernel", layer.band_kernel, {1, 1024});
    settings.field("band_stride", layer.band_stride, {1, 64});
  }
  if (layer.type == Type::lstm) {
    settings.field("bidirectional", layer.bidirectional);
    settings.field("projection", layer.projection, {0, widest});
  }
  settings.field("norm", layer.norm);
  settings.choice("activation", layer.activation, {"none", "relu", "clipped_relu", "tanh", "sigmoid"});
  settings.field("dropout", layer.dropout, {0, 0.99});
  settings.field("residual", layer.residual);
}

void require_fit(const SettingsReader& table, const LayerSpec& layer, FrameShape input) {
  if (input.inputs_of(layer) % layer.groups != 0 || layer.size % layer.groups != 0) {
    table.reject("groups", fmt::format("groups must divide the {} input and {} output channels",
                                       input.inputs_of(layer), layer.size));
  }
  if (layer.projection >= layer.size) table.reject("projection", "projection must be less than hidden");
  if (layer.residual && (input.after(layer).width() != input.width() || layer.stride != 1)) {
    table.reject("residual",
                 fmt::format("a residual layer needs a stride of 1 and its input's width, {}, not {}",
                             input.width(), input.after(layer).width()));
  }
}

}  // namespace

ConvolutionOptions LayerSpec::convolution() const {
  return {causal ? Window::causal(kernel, stride) : Window::centred(kernel, stride),
          Window::centred(band_kernel, band_stride), groups};
}

FrameShape FrameShape::after(const LayerSpec& layer) const {
  if (layer.type == Type::conv2d) return {layer.convolution().band.output_length(bands), layer.size};
  return {1, (layer.bidirectional ? 2 : 1) * (layer.projection > 0 ? layer.projection : layer.size)};
}

Architecture Architecture::parse(std::string_view toml, const std::string& origin) {
  constexpr Index longest_stride = 1024;
  SettingsReader root(toml, origin);
  SettingsReader features = root.table("features");
  std::vector<SettingsReader> tables = root.tables("layer");
  root.finish();
  if (tables.empty()) root.reject("layer", "there are no layers; add a [[layer]] section");

  Architecture architecture;
  feature_fields(features, architecture.features);
  features.finish();
  try {
    const FrontEnd trial(architecture.features);
  } catch (const Error& error) {
    root.reject("features", error.what());
  }

  FrameShape shape = architecture.input();
  for (SettingsReader& table : tables) {
    LayerSpec layer;
    int repeat = 1;
    table.require_key("type");
    layer_fields(table, layer);
    table.field("repeat", repeat, {1, 256});
    table.finish();
    table.require_key(size_key(layer.type));
    for (; repeat > 0; --repeat) {
      require_fit(table, layer, shape);
      shape = shape.after(layer);
      architecture.layers.push_back(layer);
      if (architecture.time_stride() > longest_stride) {
        table.reject("stride",
                     fmt::format("the strides multiply to over {}; use smaller ones", longest_stride));
      }
    }
  }
  return architecture;
}

Architecture Architecture::find(const std::string& name) {
  for (const Preset& preset : preset_files) {
    if (preset.name == name) return parse(preset.toml, name);
  }
  require(std::filesystem::exists(name), "{}: no such architecture; give a .toml file or one of {}", name,
          fmt::format("{}", fmt::join(presets(), ", ")));
  return parse(read_text_file(name), name);
}

std::vector<std::string> Architecture::presets() {
  std::vector<std::string> names;
  names.reserve(preset_files.size());
  for (const Preset& preset : preset_files) names.emplace_back(preset.name);
  return names;
}

std::string Architecture::to_toml() const {
  SettingsWriter writer;
  writer.heading("[features]");
  feature_fields(writer, features);
  for (const LayerSpec& layer : layers) {
    writer.heading("[[layer]]");
    layer_fields(writer, layer);
  }
  return writer.text();
}

Index Architecture::time_stride() const {
  Index stride = 1;
  for (const LayerSpec& layer : layers) stride *= layer.stride;
  return stride;
}

Index Architecture::output_frames(Index feature_frames) const {
  for (const LayerSpec& layer : layers)
    feature_frames = layer.convolution().time.output_length(feature_frames);
  return feature_frames;
}

}  // namespace asr
