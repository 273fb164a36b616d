#include "asr/models/architecture.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/settings.h"
#include "asr/data/feature_stream.h"
#include "asr/data/text_file.h"
#include "asr/models/layers/mask.h"
#include "families.h"
#include "layer_types.h"

namespace asr {
namespace {

struct Preset {
  std::string_view name;
  std::string_view toml;
};

constexpr std::array preset_files{
#include "presets.inc"
};

template <class Settings, class Options>
void feature_fields(Settings& settings, Options& options) {
  settings.choice("type", options.type,
                  {{"log-mel", FeatureType::log_mel},
                   {"mfcc", FeatureType::mfcc},
                   {"waveform", FeatureType::waveform},
                   {"whisper", FeatureType::whisper}});
  if (options.type == FeatureType::mfcc) settings.field("coefficients", options.coefficients, {1, 512});
  settings.field("sample_rate", options.sample_rate, {4000, 192000});
  if (options.type != FeatureType::waveform) {
    settings.field("bands", options.bands, {1, 512});
    settings.field("window_ms", options.window_ms, {1, 200});
    settings.field("hop_ms", options.hop_ms, {1, 200});
  }
  if (options.type == FeatureType::whisper) {
    settings.field("padded_seconds", options.padded_seconds, {1, 60});
    return;
  }
  if (options.type != FeatureType::waveform) {
    settings.field("low_hz", options.low_hz, {0, 96000});
    settings.field("floor", options.floor, {1e-30, 1e3});
    settings.field("preemphasis", options.preemphasis, {0, 1});
    settings.field("centered", options.centered);
    settings.choice(
        "window_shape", options.window_shape,
        {{"periodic-hann", WindowShape::periodic_hann}, {"symmetric-hann", WindowShape::symmetric_hann}});
    settings.choice("mel_scale", options.mel_scale, {{"htk", MelScale::htk}, {"slaney", MelScale::slaney}});
  }
  settings.choice("normalization", options.normalization,
                  {{"utterance", Normalization::utterance},
                   {"none", Normalization::none},
                   {"running", Normalization::running},
                   {"per-feature", Normalization::per_feature}});
}

template <class Settings, class Value>
void initialization_field(Settings& settings, Value& initialization) {
  settings.choice("initialization", initialization,
                  {{"fan-in", Initialization::fan_in}, {"glorot", Initialization::glorot}});
}

}  // namespace

Architecture Architecture::parse(std::string_view toml, const std::string& origin) {
  constexpr Index longest_stride = 1024;
  Architecture architecture;
  SettingsReader root(toml, origin);
  initialization_field(root, architecture.initialization);
  SettingsReader features = root.table("features");
  std::vector<SettingsReader> tables = root.tables("layer");
  FamilyTable family = find_family(root);
  root.finish();
  if (tables.empty()) root.reject("layer", "there are no layers; add a [[layer]] section");

  feature_fields(features, architecture.features);
  features.finish();
  try {
    const FrontEnd trial(architecture.features);
  } catch (const Error& error) {
    root.reject("features", error.what());
  }

  const auto check_stride = [&](const SettingsReader& table, const LayerConfig& /*layer*/) {
    if (architecture.time_stride() > longest_stride)
      table.reject("stride",
                   fmt::format("the strides multiply to over {}; use smaller ones", longest_stride));
  };
  const FrameShape encoded = read_layers(tables, architecture.input(), architecture.layers, check_stride);
  family.config->read(family.table, encoded.width());
  family.table.finish();
  architecture.head = family.config;
  return architecture;
}

Architecture Architecture::find(const std::string& name) {
  for (const Preset& preset : preset_files) {
    if (preset.name == name) return parse(preset.toml, name);
  }
  require(std::filesystem::exists(name), ErrorKind::not_found,
          "{}: no such architecture; give a .toml file or one of {}", name,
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
  initialization_field(writer, initialization);
  writer.heading("[features]");
  feature_fields(writer, features);
  write_layers(writer, "[[layer]]", layers);
  head->write(writer);
  return writer.text();
}

double Architecture::encoder_weights() const {
  double weights = 0;
  FrameShape shape = input();
  for (const auto& layer : layers) weights += layer->cost(std::exchange(shape, layer->output(shape))).weights;
  return weights;
}

double Architecture::widest_output() const {
  double widest = 0;
  FrameShape shape = input();
  Index stride = 1;
  for (const auto& layer : layers) {
    const Index inner_width = layer->cost(shape).inner_width;
    shape = layer->output(shape);
    stride *= layer->time_window().stride;
    widest = std::max(
        widest, static_cast<double>(std::max(shape.width(), inner_width)) / static_cast<double>(stride));
  }
  return widest;
}

std::optional<double> Architecture::window_seconds() const {
  return features.type == FeatureType::whisper ? std::optional(features.padded_seconds) : std::nullopt;
}

bool Architecture::masks_features() const {
  return features.type != FeatureType::waveform && std::ranges::none_of(layers, [](const auto& layer) {
           return layer->template as<MaskConfig>() != nullptr;
         });
}

Index Architecture::time_stride() const {
  Index stride = 1;
  for (const auto& layer : layers) stride *= layer->time_window().stride;
  return stride;
}

double Architecture::output_frame_seconds() const {
  return FrontEnd(features).frame_seconds() * static_cast<double>(time_stride());
}

Index Architecture::output_frames(Index feature_frames) const {
  for (const auto& layer : layers) feature_frames = layer->time_window().output_length(feature_frames);
  return feature_frames;
}

std::optional<std::string> Architecture::why_not_streaming() const {
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (const std::optional<std::string> reason = layers[i]->why_not_streaming())
      return fmt::format("layers.{} {}", i, *reason);
  }
  if (head->attends_to_frames()) return "its decoder attends to the whole utterance";
  return why_features_cannot_stream(features);
}

}  // namespace asr
