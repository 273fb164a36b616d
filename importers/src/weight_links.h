#pragma once

#include <string>

#include "asr/core/shape.h"

namespace asr {

/// Links asr's parameters to the tensors of a PyTorch state dict. A model family lists its links once, and
/// they serve both import and export. In each method, `ours` is asr's name and `theirs` is PyTorch's.
class WeightLinks {
 public:
  virtual ~WeightLinks() = default;

  /// A tensor that has the same shape in both programs.
  void add(const std::string& ours, const std::string& theirs, const Shape& shape) {
    add_reshaped(ours, theirs, shape, shape);
  }
  /// The weight and the bias of a torch.nn.Linear. The names are those of the modules.
  void add_linear(const std::string& ours, const std::string& theirs, Index inputs, Index outputs) {
    add(ours + ".weight", theirs + ".weight", {outputs, inputs});
    add(ours + ".bias", theirs + ".bias", {outputs});
  }
  /// The weight and the bias of a LayerNorm or GroupNorm. The names are those of the modules.
  void add_norm(const std::string& ours, const std::string& theirs, Index width) {
    add(ours + ".scale", theirs + ".weight", {width});
    add(ours + ".shift", theirs + ".bias", {width});
  }
  /// The weight of a torch.nn.Conv1d, [outputs, inputs, kernel], which asr keeps as [outputs, kernel, 1,
  /// inputs]. `inputs` counts the channels of one group.
  void add_conv1d_weight(const std::string& ours, const std::string& theirs, Index outputs, Index inputs,
                         Index kernel) {
    add_transposed(ours, theirs, {outputs, inputs, kernel}, {outputs, kernel, 1, inputs}, inputs);
  }

  /// A tensor whose elements keep their order but get another shape.
  virtual void add_reshaped(const std::string& ours, const std::string& theirs, const Shape& their_shape,
                            const Shape& our_shape) = 0;
  /// A tensor in which each slice of the first axis is a matrix, with `their_rows` in PyTorch and transposed
  /// in asr.
  virtual void add_transposed(const std::string& ours, const std::string& theirs, const Shape& their_shape,
                              const Shape& our_shape, Index their_rows) = 0;
  /// One bias of asr's, where PyTorch adds two vectors.
  virtual void add_sum(const std::string& ours, const std::string& first, const std::string& second,
                       const Shape& our_shape) = 0;
  /// A parameter that PyTorch's model lacks, and that has no effect on decoding. It is imported as zeros.
  virtual void add_zeros(const std::string& ours, const Shape& shape) = 0;
  /// Whether the state dict has a tensor that is optional, or that has had another name.
  virtual bool has(const std::string& theirs) const = 0;
};

/// Transposes in place each of the [rows, columns] matrices that `count` values hold.
void transpose_each(float* values, Index count, Index rows, Index columns);

}  // namespace asr
