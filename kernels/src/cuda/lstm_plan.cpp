#include "cuda/lstm_plan.h"

#include <array>
#include <set>

#include "asr/core/units.h"

namespace asr::kernels::cuda {
namespace {

void require_described(cudnnStatus_t status) { require_cudnn(status, "describe an LSTM"); }

using LayerSize = std::array<Index, 4>;

LayerSize layer_size(const LstmShape& shape) {
  return {shape.inputs, shape.hidden, shape.projection, shape.directions};
}

struct LstmPlans {
  std::map<std::pair<LayerSize, DType>, LstmPlan> all;  // refused plans stay, as a pass may still use one
  std::set<LayerSize> refused_in_bf16;
};

// The LSTM's storage type. It falls back from bf16 to f32 (with TF32) before cuDNN 9.13, or if cuDNN has
// refused this layer in bf16.
DType choose_type(Gpu& gpu, const LstmShape& shape) {
  constexpr std::size_t first_with_bf16 = 91300;
  const bool refused = gpu.cache<LstmPlans>().refused_in_bf16.contains(layer_size(shape));
  return cudnn().cudnnGetVersion() >= first_with_bf16 && !refused ? gpu.operand_type() : DType::f32;
}

}  // namespace

const LstmPlan& LstmPlan::of(Gpu& gpu, const LstmShape& shape) {
  const DType type = choose_type(gpu, shape);
  return gpu.cache<LstmPlans>().all.try_emplace({layer_size(shape), type}, gpu, shape, type).first->second;
}

void LstmPlan::with_fallback(Gpu& gpu, const LstmShape& shape, FunctionRef<void()> forward) {
  try {
    forward();
  } catch (const CudnnRefusal&) {
    if (choose_type(gpu, shape) != DType::bf16) throw;
    gpu.cache<LstmPlans>().refused_in_bf16.insert(layer_size(shape));
    forward();
  }
}

LstmPlan::LstmPlan(const Gpu& gpu, const LstmShape& shape, DType type) : type_(type) {
  const Cudnn& api = cudnn();
  // cuDNN's default math type uses tensor cores, and so would round f32 to TF32.
  const cudnnMathType_t math = gpu.precision() == Precision::f32 ? CUDNN_FMA_MATH : CUDNN_DEFAULT_MATH;
  require_described(api.cudnnSetDropoutDescriptor(no_dropout_, gpu.cudnn_handle(), 0, nullptr, 0, 0));
  // cuDNN's persistent algorithms need equal lengths, so this uses the standard one. To cuDNN, "no
  // projection" is a projection to the hidden size.
  require_described(api.cudnnSetRNNDescriptor_v8(
      descriptor_, CUDNN_RNN_ALGO_STANDARD, CUDNN_LSTM, CUDNN_RNN_DOUBLE_BIAS,
      shape.directions == 2 ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT, data_type(),
      CUDNN_DATA_FLOAT, math, extent(shape.inputs), extent(shape.hidden), extent(shape.outputs()), 1,
      no_dropout_, CUDNN_RNN_PADDED_IO_ENABLED));
  require_described(api.cudnnGetRNNWeightSpaceSize(gpu.cudnn_handle(), descriptor_, &weight_bytes_));
  find_pieces(gpu, shape);
}

// cuDNN numbers the input matrices 0 to 3 and the recurrent ones 4 to 7, in our gate order; 8 is the
// projection.
void LstmPlan::find_pieces(const Gpu& gpu, const LstmShape& shape) {
  using Weights = LstmWeights<float>;
  const Tensor space = empty_weight_space(gpu);
  const TensorDescriptor matrix_shape;
  const TensorDescriptor bias_shape;
  const auto add = [&](float* Weights::* array, Index index, Index count, const void* address) {
    const auto bytes = static_cast<const std::byte*>(address) - static_cast<const std::byte*>(space.raw());
    pieces_.push_back({array, index * count, bytes / static_cast<Index>(size_of(type_)), count});
  };
  for (int direction = 0; direction < shape.directions; ++direction) {
    for (int id = 0; id < (shape.projection > 0 ? 9 : 8); ++id) {
      void* matrix = nullptr;
      void* bias = nullptr;
      require_described(cudnn().cudnnGetRNNWeightParams(gpu.cudnn_handle(), descriptor_, direction,
                                                        weight_bytes_, space.raw(), id, matrix_shape, &matrix,
                                                        bias_shape, &bias));
      const Index gate = (4 * direction) + (id % 4);
      if (id < 4) {
        add(&Weights::input, gate, shape.hidden * shape.inputs, matrix);
        add(&Weights::bias, gate, shape.hidden, bias);
      } else if (id < 8) {
        add(&Weights::recurrent, gate, shape.hidden * shape.outputs(), matrix);
        add(nullptr, gate, shape.hidden, bias);
      } else {
        add(&Weights::projection, direction, shape.projection * shape.hidden, matrix);
      }
    }
  }
}

std::vector<Segment> LstmPlan::segments(const LstmWeights<float>& weights) const {
  std::vector<Segment> segments;
  for (const Piece& piece : pieces_) {
    float* array = piece.array != nullptr ? weights.*piece.array : nullptr;
    segments.push_back(
        {array != nullptr ? array + piece.canonical_offset : nullptr, piece.space_offset, piece.count});
  }
  return segments;
}

Tensor LstmPlan::empty_weight_space(const Gpu& gpu) const {
  return gpu.scratch({static_cast<Index>(divide_up(weight_bytes_, size_of(type_)))}, type_);
}

Tensor LstmPlan::to_weight_space(const Gpu& gpu, const LstmWeights<const float>& weights) const {
  Tensor space = empty_weight_space(gpu);
  gather_segments(gpu,
                  segments({const_cast<float*>(weights.input), const_cast<float*>(weights.recurrent),
                            const_cast<float*>(weights.bias), const_cast<float*>(weights.projection)}),
                  space);
  return space;
}

void LstmPlan::add_from_weight_space(const Gpu& gpu, const Tensor& space,
                                     const LstmWeights<float>& gradients) const {
  add_from_segments(gpu, segments(gradients), space);
}

}  // namespace asr::kernels::cuda
