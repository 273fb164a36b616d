#include "asr/models/architecture.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/limits.h"
#include "asr/core/settings.h"
#include "asr/data/text_file.h"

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

constexpr double widest = 65536;

template <class Settings, class Options>
void feature_fields(Settings& settings, Options& options) {
  settings.choice("type", options.type, {"log-mel", "mfcc", "waveform"});
  if (options.type == FeatureType::mfcc) settings.field("coefficients", options.coefficients, {1, 512});
  settings.field("sample_rate", options.sample_rate, {4000, 192000});
  if (options.type != FeatureType::waveform) {
    settings.field("bands", options.bands, {1, 512});
    settings.field("window_ms", options.window_ms, {1, 200});
    settings.field("hop_ms", options.hop_ms, {1, 200});
    settings.field("low_hz", options.low_hz, {0, 96000});
    settings.field("floor", options.floor, {1e-30, 1e3});
  }
  settings.choice("normalization", options.normalization, {"utterance", "none", "running"});
}

std::string_view size_key(Type type) {
  if (type == Type::lstm) return "hidden";
  if (type == Type::stack) return "stride";
  return type == Type::linear ? "outputs" : "channels";
}

template <class Settings, class Layer>
void activation_fields(Settings& settings, Layer& layer) {
  settings.choice("activation", layer.activation,
                  {"none", "relu", "clipped_relu", "tanh", "sigmoid", "gelu", "silu"});
  if (layer.activation == LayerSpec::Activation::clipped_relu)
    settings.field("ceiling", layer.ceiling, {1e-3, 1e30});
  settings.field("dropout", layer.dropout, {0, 0.99});
}

template <class Settings, class Layer>
void block_fields(Settings& settings, Layer& layer) {
  settings.field("heads", layer.heads, {1, 1024});
  settings.field("feed_forward", layer.feed_forward, {1, widest});
  settings.field("rotary", layer.rotary);
  if (layer.type == Type::conformer) {
    settings.field("kernel", layer.kernel, {1, 1024});
  } else {
    settings.field("pre_norm", layer.pre_norm);
    settings.field("adapter", layer.adapter, {0, widest});
  }
  settings.field("norm_epsilon", layer.norm_epsilon, {1e-12, 1});
  activation_fields(settings, layer);
  settings.field("attention_dropout", layer.attention_dropout, {0, 0.99});
  settings.field("activation_dropout", layer.activation_dropout, {0, 0.99});
}

template <class Settings, class Layer>
void type_field(Settings& settings, Layer& layer) {
  settings.choice(
      "type", layer.type,
      {"conv1d", "conv2d", "lstm", "linear", "stack", "identity", "mask", "transformer", "conformer"});
}

template <class Settings, class Layer>
void layer_fields(Settings& settings, Layer& layer) {
  if (layer.is_block()) {
    block_fields(settings, layer);
    return;
  }
  if (layer.type == Type::stack) {
    settings.field("stride", layer.stride, {1, 64});
  } else if (!layer.keeps_shape()) {
    settings.field(size_key(layer.type), layer.size, {1, widest});
  }
  if (layer.type == Type::conv1d || layer.type == Type::conv2d) {
    settings.field("kernel", layer.kernel, {1, 1024});
    settings.field("stride", layer.stride, {1, 64});
    settings.field("causal", layer.causal);
    settings.field("groups", layer.groups, {1, widest});
    settings.choice("padding", layer.padding, {"same", "same-lower", "none"});
    settings.field("bias", layer.bias);
    settings.field("weight_norm", layer.weight_norm);
  }
  if (layer.type == Type::conv2d) {
    settings.field("band_kernel", layer.band_kernel, {1, 1024});
    settings.field("band_stride", layer.band_stride, {1, 64});
  }
  if (layer.type == Type::lstm) {
    settings.field("bidirectional", layer.bidirectional);
    settings.field("projection", layer.projection, {0, widest});
    settings.field("forget_bias", layer.forget_bias, {-10, 10});
  }
  settings.field("norm", layer.norm);
  settings.field("norm_epsilon", layer.norm_epsilon, {1e-12, 1});
  settings.field("norm_groups", layer.norm_groups, {0, widest});
  settings.field("norm_after_activation", layer.norm_after_activation);
  activation_fields(settings, layer);
  settings.field("residual", layer.residual);
}

void write_layer(SettingsWriter& writer, std::string_view heading, const LayerSpec& layer) {
  writer.heading(heading);
  type_field(writer, layer);
  layer_fields(writer, layer);
}

LayerSpec read_layer(SettingsReader& table, int& repeat) {
  LayerSpec layer;
  table.require_key("type");
  type_field(table, layer);
  if (layer.is_block()) {
    layer.rotary = true;
    layer.activation =
        layer.type == Type::conformer ? LayerSpec::Activation::silu : LayerSpec::Activation::gelu;
    layer.kernel = layer.type == Type::conformer ? 31 : 1;
  }
  layer_fields(table, layer);
  table.field("repeat", repeat, {1, 256});
  table.finish();
  if (!layer.keeps_shape()) table.require_key(size_key(layer.type));
  if (layer.is_block()) {
    table.require_key("heads");
    table.require_key("feed_forward");
  }
  return layer;
}

template <class Settings, class Spec>
void transducer_fields(Settings& settings, Spec& spec) {
  settings.field("embedding", spec.embedding, {1, widest});
  settings.field("embedding_dropout", spec.embedding_dropout, {0, 0.99});
  settings.choice("joint", spec.joint, {"concatenate", "add"});
  settings.field("joint_width", spec.joint_width, {1, widest});
  settings.choice("activation", spec.activation, {"tanh", "relu"});
}

void require_fit(const SettingsReader& table, const LayerSpec& layer, FrameShape input) {
  if (input.inputs_of(layer) % layer.groups != 0 || layer.size % layer.groups != 0) {
    table.reject("groups", fmt::format("groups must divide the {} input and {} output channels",
                                       input.inputs_of(layer), layer.size));
  }
  if (input.width() % layer.heads != 0)
    table.reject("heads", fmt::format("heads must divide the input's width, {}", input.width()));
  if (layer.norm_groups > 0 && (!layer.norm || input.after(layer).width() % layer.norm_groups != 0)) {
    table.reject("norm_groups",
                 fmt::format("norm_groups needs norm = true, and must divide the output's width, {}",
                             input.after(layer).width()));
  }
  if (layer.causal && layer.padding != LayerSpec::Padding::same)
    table.reject("padding", "a causal convolution has all its padding in the past; remove this line");
  if (layer.residual && layer.padding == LayerSpec::Padding::none && layer.kernel > 1)
    table.reject("padding", "a residual layer must keep its input's length; remove this line");
  if (layer.type == Type::lstm && layer.projection >= layer.size)
    table.reject("projection", "projection must be less than hidden");
  if (layer.residual && (input.after(layer).width() != input.width() || layer.stride != 1)) {
    table.reject("residual",
                 fmt::format("a residual layer needs a stride of 1 and its input's width, {}, not {}",
                             input.width(), input.after(layer).width()));
  }
}

// Leaves out biases and norms. A double, since sizes within their ranges can multiply past any integer.
double weights_of(const LayerSpec& layer, FrameShape input) {
  const auto size = static_cast<double>(layer.size);
  const auto inputs = static_cast<double>(input.inputs_of(layer));
  const auto projection = static_cast<double>(layer.projection);
  if (layer.is_block()) {
    const auto inner = static_cast<double>(layer.feed_forward);
    return inputs * (layer.type == Type::conformer
                         ? (7 * inputs) + (4 * inner) + static_cast<double>(layer.kernel)
                         : (4 * inputs) + (2 * (inner + static_cast<double>(layer.adapter))));
  }
  if (layer.type != Type::lstm)
    return size * inputs * static_cast<double>(layer.kernel * layer.band_kernel) /
           static_cast<double>(layer.groups);
  return (layer.bidirectional ? 2 : 1) * size *
         ((4 * (inputs + (projection > 0 ? projection : size))) + projection);
}

// Calls `admit(table, layer)` for each layer, `repeat` unrolled, and returns the shape after the last.
template <class Admit>
FrameShape read_layers(std::vector<SettingsReader>& tables, FrameShape shape, const Admit& admit) {
  std::size_t layers = 0;
  double weights = 0;
  for (SettingsReader& table : tables) {
    int repeat = 1;
    const LayerSpec layer = read_layer(table, repeat);
    for (; repeat > 0; --repeat) {
      require_fit(table, layer, shape);
      weights += weights_of(layer, shape);
      if (++layers > limits::layers || weights > limits::parameters) {
        table.reject(
            "type",
            fmt::format(
                "this passes the limit of {} layers and {} billion parameters; use fewer or smaller layers",
                limits::layers, limits::parameters / 1e9));
      }
      shape = shape.after(layer);
      admit(table, layer);
    }
  }
  return shape;
}

// A search runs the predictor one label at a time, so it must see neither the future nor fewer rows.
void require_stepwise(const SettingsReader& table, const LayerSpec& layer, const TransducerSpec& spec) {
  if (layer.bidirectional)
    table.reject("bidirectional", "a predictor cannot see later labels; remove this line");
  if (layer.type == Type::conv2d || layer.type == Type::stack || layer.keeps_shape())
    table.reject("type", "a predictor has lstm, conv1d and linear layers");
  if (layer.norm_groups > 0)
    table.reject("norm_groups", "a predictor cannot see later labels; remove this line");
  if (layer.weight_norm)
    table.reject("weight_norm", "a predictor's weights are used as they are; remove this line");
  if (layer.stride != 1) table.reject("stride", "a predictor needs a row for each label; remove this line");
  if (layer.kernel > 1 && !layer.causal)
    table.reject("kernel", "a predictor cannot see later labels; add causal = true");
  if (spec.context() > 1 && std::ranges::count(spec.predictor, Type::lstm, &LayerSpec::type) > 0) {
    table.reject("type", "a predictor is recurrent or stateless; keep either its LSTMs or its convolutions");
  }
}

TransducerSpec read_transducer(SettingsReader& table, Index encoder_width) {
  TransducerSpec spec;
  transducer_fields(table, spec);
  std::vector<SettingsReader> layers = table.tables("predictor");
  table.finish();
  const FrameShape predicted =
      read_layers(layers, {1, spec.embedding}, [&](const SettingsReader& own, const LayerSpec& layer) {
        spec.predictor.push_back(layer);
        require_stepwise(own, layer, spec);
      });
  if (spec.joint == TransducerSpec::Joint::add && predicted.width() != encoder_width) {
    table.reject(
        "joint",
        fmt::format(
            "cannot add the encoder's {} outputs to the predictor's {}; make them equal, or concatenate",
            encoder_width, predicted.width()));
  }
  return spec;
}

}  // namespace

Index TransducerSpec::context() const {
  Index labels = 1;
  for (const LayerSpec& layer : predictor) labels += layer.kernel - 1;
  return labels;
}

ConvolutionOptions LayerSpec::convolution() const {
  Window time = causal ? Window::causal(kernel, stride) : Window::centred(kernel, stride);
  if (padding == Padding::same_lower) std::swap(time.pad_before, time.pad_after);
  if (padding == Padding::none) time = {kernel, stride};
  return {time, Window::centred(band_kernel, band_stride), groups};
}

FrameShape FrameShape::after(const LayerSpec& layer) const {
  if (layer.keeps_shape()) return *this;
  if (layer.type == Type::stack) return {1, width() * layer.stride};
  if (layer.type == Type::conv2d) return {layer.convolution().band.output_length(bands), layer.size};
  return {1, (layer.bidirectional ? 2 : 1) * (layer.projection > 0 ? layer.projection : layer.size)};
}

Architecture Architecture::parse(std::string_view toml, const std::string& origin) {
  constexpr Index longest_stride = 1024;
  Architecture architecture;
  SettingsReader root(toml, origin);
  root.choice("initialization", architecture.initialization, {"fan-in", "glorot"});
  SettingsReader features = root.table("features");
  std::vector<SettingsReader> tables = root.tables("layer");
  SettingsReader transducer = root.table("transducer");
  root.finish();
  if (tables.empty()) root.reject("layer", "there are no layers; add a [[layer]] section");

  feature_fields(features, architecture.features);
  features.finish();
  try {
    const FrontEnd trial(architecture.features);
  } catch (const Error& error) {
    root.reject("features", error.what());
  }

  const FrameShape encoded =
      read_layers(tables, architecture.input(), [&](const SettingsReader& table, const LayerSpec& layer) {
        architecture.layers.push_back(layer);
        if (architecture.time_stride() > longest_stride) {
          table.reject("stride",
                       fmt::format("the strides multiply to over {}; use smaller ones", longest_stride));
        }
      });
  if (root.has("transducer")) architecture.transducer = read_transducer(transducer, encoded.width());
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
  writer.choice("initialization", initialization, {"fan-in", "glorot"});
  writer.heading("[features]");
  feature_fields(writer, features);
  for (const LayerSpec& layer : layers) {
    write_layer(writer, "[[layer]]", layer);
  }
  if (transducer) {
    writer.heading("[transducer]");
    transducer_fields(writer, *transducer);
    for (const LayerSpec& layer : transducer->predictor) {
      write_layer(writer, "[[transducer.predictor]]", layer);
    }
  }
  return writer.text();
}

double Architecture::encoder_weights() const {
  double weights = 0;
  FrameShape shape = input();
  for (const LayerSpec& layer : layers)
    weights += weights_of(layer, std::exchange(shape, shape.after(layer)));
  return weights;
}

double Architecture::widest_output() const {
  double widest_yet = 0;
  FrameShape shape = input();
  Index stride = 1;
  for (const LayerSpec& layer : layers) {
    shape = shape.after(layer);
    stride *= layer.stride;
    widest_yet = std::max(widest_yet, static_cast<double>(std::max(shape.width(), layer.feed_forward)) /
                                          static_cast<double>(stride));
  }
  return widest_yet;
}

bool Architecture::masks_features() const {
  return features.type != FeatureType::waveform &&
         std::ranges::count(layers, Type::mask, &LayerSpec::type) == 0;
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
