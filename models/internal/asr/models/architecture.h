#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "asr/data/front_end.h"
#include "asr/kernels/pointwise.h"
#include "asr/layers/convolution.h"

namespace asr {

/// An op, then a norm, an activation, dropout and the addition of the op's input, each if asked for. Or a
/// block, which has its own norms and additions, and takes the activation and the dropout for its insides.
struct LayerSpec {
  enum class Type : std::uint8_t {
    conv1d,
    conv2d,
    lstm,
    linear,
    stack,
    identity,
    mask,
    transformer,
    conformer
  };
  /// Of an even kernel, `same` has the odd zero after the utterance and `same_lower` before it.
  enum class Padding : std::uint8_t { same, same_lower, none };
  using Activation = kernels::Activation;

  Type type = Type::linear;
  Index size = 0;  ///< Channels, hidden units or outputs.

  Index kernel = 1;
  Index stride = 1;
  bool causal = false;
  Index groups = 1;
  Index band_kernel = 1;
  Index band_stride = 1;
  Padding padding = Padding::same;
  bool bias = true;
  bool weight_norm = false;

  Index heads = 1;
  Index feed_forward = 0;
  bool rotary = false;
  bool pre_norm = true;
  Index adapter = 0;
  double attention_dropout = 0;
  double activation_dropout = 0;

  bool bidirectional = false;
  Index projection = 0;
  double forget_bias = 0;

  bool norm = false;
  double norm_epsilon = 1e-5;
  Index norm_groups = 0;  ///< Makes it a group norm.
  bool norm_after_activation = false;
  Activation activation = Activation::none;
  double ceiling = kernels::usual_ceiling;
  double dropout = 0;
  bool residual = false;

  bool is_block() const { return type == Type::transformer || type == Type::conformer; }
  /// Then it has no size of its own.
  bool keeps_shape() const { return is_block() || type == Type::identity || type == Type::mask; }
  ConvolutionOptions convolution() const;
};

/// What a frame holds between layers.
struct FrameShape {
  Index bands;
  Index channels;

  Index width() const { return bands * channels; }
  /// The channels that a layer sees: only a 2-D convolution tells bands apart.
  Index inputs_of(const LayerSpec& layer) const {
    return layer.type == LayerSpec::Type::conv2d ? channels : width();
  }
  FrameShape after(const LayerSpec& layer) const;
};

/// What follows the encoder in a transducer.
struct TransducerSpec {
  enum class Joint : std::uint8_t { concatenate, add };
  enum class Activation : std::uint8_t { tanh, relu };

  Index embedding = 256;
  double embedding_dropout = 0;
  std::vector<LayerSpec> predictor;  ///< Forward LSTMs or causal convolutions, not both; and linear layers.
  Joint joint = Joint::concatenate;
  Index joint_width = 256;
  Activation activation = Activation::tanh;

  /// The labels that the predictor's convolutions see; 1 if it has none.
  Index context() const;
};

/// A front end and an encoder, which ends in CTC's output layer or in a transducer.
/// docs/architectures.md describes the TOML form.
struct Architecture {
  FrontEndOptions features;
  std::vector<LayerSpec> layers;
  std::optional<TransducerSpec> transducer;
  Initialization initialization = Initialization::fan_in;

  static Architecture parse(std::string_view toml, const std::string& origin);
  /// A preset's name, or a file's path.
  static Architecture find(const std::string& name);
  static std::vector<std::string> presets();

  /// With every default written out, so that a later default cannot change a stored model.
  std::string to_toml() const;

  FrameShape input() const { return {features.width(), 1}; }
  /// Nearly its parameters, known without making them.
  double encoder_weights() const;
  /// Feature frames in one output frame.
  Index time_stride() const;
  Index output_frames(Index feature_frames) const;
  /// The most values that one layer makes of a feature frame.
  double widest_output() const;
  /// Whether training masks the features, and not a later layer's input.
  bool masks_features() const;
};

}  // namespace asr
