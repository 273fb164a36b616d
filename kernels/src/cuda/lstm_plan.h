#pragma once

#include <vector>

#include "asr/core/function_ref.h"
#include "asr/kernels/lstm.h"
#include "cuda/libraries.h"
#include "cuda/staging.h"

namespace asr::kernels::cuda {

/// cuDNN's description of one LSTM layer, for any batch: its descriptor, and where each gate lies in its
/// weight space.
class LstmPlan {
 public:
  /// The plan for a layer of this shape, cached in the context.
  static const LstmPlan& of(Gpu& gpu, const LstmShape& shape);
  /// Calls `forward`. If cuDNN refuses the layer in bf16, calls it again, and from then on `of` gives layers
  /// of this size a plan with f32 storage and TF32 matrix multiplication.
  static void with_fallback(Gpu& gpu, const LstmShape& shape, FunctionRef<void()> forward);
  LstmPlan(const Gpu& gpu, const LstmShape& shape, DType type);

  cudnnRNNDescriptor_t descriptor() const { return descriptor_; }
  DType type() const { return type_; }
  cudnnDataType_t data_type() const { return type_ == DType::bf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT; }
  std::size_t weight_bytes() const { return weight_bytes_; }

  Tensor empty_weight_space(const Gpu& gpu) const;
  Tensor to_weight_space(const Gpu& gpu, const LstmWeights<const float>& weights) const;
  void add_from_weight_space(const Gpu& gpu, const Tensor& space, const LstmWeights<float>& gradients) const;

 private:
  struct Piece {
    float* LstmWeights<float>::* array;  // null for cuDNN's second bias, which stays zero
    Index canonical_offset;
    Index space_offset;
    Index count;
  };

  void find_pieces(const Gpu& gpu, const LstmShape& shape);
  std::vector<Segment> segments(const LstmWeights<float>& weights) const;

  DType type_;
  DropoutDescriptor no_dropout_;
  RnnDescriptor descriptor_;
  std::size_t weight_bytes_ = 0;
  std::vector<Piece> pieces_;
};

}  // namespace asr::kernels::cuda
