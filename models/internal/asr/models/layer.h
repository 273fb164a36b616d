#pragma once

// The interface of a layer type. Each type is one file in layers/ and one row in src/layer_types.cpp.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "asr/core/settings.h"
#include "asr/data/augmentation.h"
#include "asr/kernels/greedy.h"
#include "asr/layers/fused.h"

namespace asr {

/// The range allowed for a layer's number of channels, hidden units or outputs.
constexpr Range layer_widths{1, 65536};
constexpr Range optional_layer_widths{0, 65536};
constexpr Range dropout_rates{0, 0.99};

/// The layout of one frame between layers. Only a 2-D convolution tells frequency bands apart.
struct FrameShape {
  Index bands;
  Index channels;

  Index width() const { return bands * channels; }
};

/// What a layer carries from one call to the next when a sequence arrives in pieces. All of it is on the
/// device, and a default-constructed state is the start of a sequence.
struct LayerState {
  /// Tensors that the layer itself updates, each [batch, width]: an LSTM's hidden and cell state, or a KV
  /// cache.
  std::vector<Tensor> tensors;
  /// Convolution history, which the caller keeps: the input frames that later outputs will still see.
  Tensor history;
  Index history_start = 0;  ///< The position of the history's first frame in the whole input.
  Index outputs = 0;        ///< The number of output frames produced so far.
};

struct ForwardArgs {
  LayerState* state = nullptr;          ///< Null when the input is a whole sequence.
  const Augmentation* masks = nullptr;  ///< SpecAugment settings for mask layers; null outside training.
  OutputType output_type = OutputType::f32;
};

/// A layer with its parameters.
class Layer {
 public:
  virtual ~Layer() = default;

  virtual Sequence forward(Context& ctx, const Sequence& x, const ForwardArgs& args) const = 0;
  /// True if the input only feeds a matrix multiplication, so that in mixed precision it may arrive as bf16.
  virtual bool only_multiplies_input() const { return false; }
  /// This layer in the form that the GPU's fused greedy transducer search runs, if that kernel supports it.
  virtual std::optional<kernels::PredictorLayer> as_predictor_layer(Context& /*ctx*/) const {
    return std::nullopt;
  }
};

struct LayerCost {
  /// The number of weights, without biases and norms. A double, because valid sizes can overflow an integer.
  double weights = 0;
  Index inner_width = 0;  ///< The width of the largest activation inside the layer, if it has any.
};

/// The settings of one [[layer]] table in an architecture file.
class LayerConfig {
 public:
  virtual ~LayerConfig() = default;

  /// The value of the table's `type` key.
  virtual std::string_view type() const = 0;
  /// Reads or writes every key except `type`.
  virtual void read(SettingsReader& table) = 0;
  virtual void write(SettingsWriter& table) const = 0;
  /// Rejects, at the table's line, a missing key or settings that do not fit this input.
  virtual void validate(const SettingsReader& table, FrameShape input) const = 0;
  /// Rejects a layer that a transducer's predictor cannot run one label at a time.
  virtual void validate_as_predictor(const SettingsReader& table) const {
    table.reject("type", "a predictor has lstm, conv1d and linear layers");
  }

  virtual FrameShape output(FrameShape input) const = 0;
  /// The input frames that one output frame is computed from. The default is one frame in, one frame out.
  virtual Window time_window() const { return {}; }
  virtual bool is_recurrent() const { return false; }
  virtual LayerCost cost(FrameShape input) const = 0;
  /// Completes the sentence "The model is not causal, because layers.3 ...". Empty if the layer is causal.
  virtual std::optional<std::string> why_not_streaming() const = 0;

  /// Adds the layer's parameters, whose names start with `name`.
  virtual std::unique_ptr<Layer> build(Parameters& parameters, const std::string& name,
                                       FrameShape input) const = 0;

  /// This config as a `Config`, or null if it is of another layer type.
  template <class Config>
  const Config* as() const {
    return dynamic_cast<const Config*>(this);
  }

 protected:
  LayerConfig() = default;
  LayerConfig(const LayerConfig&) = default;
  LayerConfig& operator=(const LayerConfig&) = default;
};

using LayerConfigs = std::vector<std::shared_ptr<const LayerConfig>>;

/// If `layer` is a `Config`, replaces it with a copy and returns that copy for changing. Otherwise returns
/// null.
template <class Config>
Config* edit_layer(std::shared_ptr<const LayerConfig>& layer) {
  const auto* original = layer->as<Config>();
  if (original == nullptr) return nullptr;
  const auto copy = std::make_shared<Config>(*original);
  layer = copy;
  return copy.get();
}

}  // namespace asr
