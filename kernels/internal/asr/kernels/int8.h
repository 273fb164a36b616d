#pragma once

// Weight matrices in int8, for inference on the CPU. docs/formats.md gives their layout.
//
// A few channels of a trained network's activations are far larger than the rest, and would take up a row's
// whole range. So the weights and the activations both get the same Walsh-Hadamard rotation before they are
// rounded. It leaves their product unchanged, and spreads each outlier over up to 16 channels.

#include "asr/core/tensor.h"
#include "asr/core/units.h"

namespace asr::kernels {

/// The sizes of an int8 matrix [outputs, inputs]. It is stored as the GEMM reads it: in panels of 64 outputs,
/// each [words + 2, 64] 32-bit words. A word holds four of an output's values. The last two rows have each
/// output's zero-point correction and its f32 scale.
struct Int8Layout {
  static constexpr Index panel_width = 64;
  /// The inputs are padded with zeros to a multiple of this.
  static constexpr Index group = 64;

  /// An LSTM's weight [directions, gates, inputs] has a row for each direction's gates. Any other has one for
  /// each index of its first axis.
  static Int8Layout of(const Shape& shape) {
    const Index inputs = shape.rank() == 3 ? shape[2] : shape.elements() / shape[0];
    return {shape.elements() / inputs, inputs};
  }
  /// Small matrices would gain nothing, and with too many inputs a sum could overflow.
  static bool suits(const Shape& shape) {
    if (shape.rank() < 2 || shape.elements() < Index{128} * 128) return false;
    const Int8Layout layout = of(shape);
    return layout.outputs >= panel_width && layout.inputs >= group && layout.inputs <= 131'072 &&
           (shape.rank() != 3 || shape[1] % panel_width == 0);
  }

  constexpr Index words() const { return round_up(inputs, group) / 4; }
  constexpr Index panels() const { return divide_up(outputs, panel_width); }
  constexpr Index panel_words() const { return (words() + 2) * panel_width; }
  constexpr Index bytes() const { return 4 * panels() * panel_words(); }

  Index outputs;
  Index inputs;
};

/// A host matrix of floats in int8, with a scale for each output. Its shape must suit an Int8Layout.
Tensor quantized(const Tensor& host, int threads);

/// Whether this processor has VNNI, which makes int8 several times as fast as f32.
bool has_fast_int8();

}  // namespace asr::kernels
