#include "cuda/convolution_plan.h"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "asr/core/check.h"
#include "cuda/libraries.h"

namespace asr::kernels::cuda {
namespace {

struct Algorithm {
  int number;
  cudnnMathType_t math;
  bool repeatable;
  std::size_t workspace = 0;  // in bytes; an estimate until `sized` is set
  bool sized = false;
  bool failed = false;
};

// The cuDNN descriptors for one convolution geometry, with one interface to cuDNN's forward, backward-data
// and backward-filter calls.
class Plan {
 public:
  Plan(const Gpu& gpu, const ConvolutionGeometry& geometry)
      : handle_(gpu.cudnn_handle()), precision_(gpu.precision()) {
    const auto& [batch, inputs, outputs, groups, time, band] = geometry;
    const cudnnDataType_t type = precision_ == Precision::bf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
    const auto require_set = [](cudnnStatus_t status) { require_cudnn(status, "describe a convolution"); };
    const auto set_array = [&](cudnnTensorDescriptor_t array, const Shape& shape) {
      extent(shape.elements());
      require_set(api_.cudnnSetTensor4dDescriptor(array, CUDNN_TENSOR_NHWC, type, extent(shape[0]),
                                                  extent(shape[1]), extent(shape[2]), extent(shape[3])));
    };
    set_array(x_, {batch, inputs, time.inputs, band.inputs});
    set_array(y_, {batch, outputs, time.outputs(), band.outputs()});
    require_set(api_.cudnnSetFilter4dDescriptor(weight_, type, CUDNN_TENSOR_NHWC, extent(outputs),
                                                extent(inputs / groups), extent(time.kernel),
                                                extent(band.kernel)));
    require_set(api_.cudnnSetConvolution2dDescriptor(convolution_, extent(time.pad), extent(band.pad),
                                                     extent(time.stride), extent(band.stride), 1, 1,
                                                     CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
    require_set(api_.cudnnSetConvolutionGroupCount(convolution_, extent(groups)));
  }

  // The cuDNN algorithms for a pass, best first.
  std::vector<Algorithm>& algorithms(ConvolutionPass pass) {
    std::vector<Algorithm>& known = algorithms_.at(static_cast<std::size_t>(pass));
    if (known.empty()) known = find_algorithms(pass);
    return known;
  }

  cudnnStatus_t size_workspace(ConvolutionPass pass, Algorithm& algorithm) const {
    set_math(algorithm.math);
    if (pass == ConvolutionPass::output) {
      return api_.cudnnGetConvolutionForwardWorkspaceSize(
          handle_, x_, weight_, convolution_, y_, static_cast<cudnnConvolutionFwdAlgo_t>(algorithm.number),
          &algorithm.workspace);
    }
    if (pass == ConvolutionPass::input_gradient) {
      return api_.cudnnGetConvolutionBackwardDataWorkspaceSize(
          handle_, weight_, y_, convolution_, x_,
          static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm.number), &algorithm.workspace);
    }
    return api_.cudnnGetConvolutionBackwardFilterWorkspaceSize(
        handle_, x_, y_, convolution_, weight_,
        static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm.number), &algorithm.workspace);
  }

  cudnnStatus_t run(ConvolutionPass pass, const Algorithm& algorithm, const ConvolutionArrays& arrays,
                    void* workspace) const {
    set_math(algorithm.math);
    const float one = 1;
    const float zero = 0;
    if (pass == ConvolutionPass::output) {
      return api_.cudnnConvolutionForward(handle_, &one, x_, arrays.x, weight_, arrays.weight, convolution_,
                                          static_cast<cudnnConvolutionFwdAlgo_t>(algorithm.number), workspace,
                                          algorithm.workspace, &zero, y_, arrays.y);
    }
    if (pass == ConvolutionPass::input_gradient) {
      return api_.cudnnConvolutionBackwardData(handle_, &one, weight_, arrays.weight, y_, arrays.y,
                                               convolution_,
                                               static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm.number),
                                               workspace, algorithm.workspace, &zero, x_, arrays.x);
    }
    return api_.cudnnConvolutionBackwardFilter(handle_, &one, x_, arrays.x, y_, arrays.y, convolution_,
                                               static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm.number),
                                               workspace, algorithm.workspace, &zero, weight_, arrays.weight);
  }

 private:
  // The cuDNN math type that our precision permits. In f32, any type but FMA would let cuDNN round to TF32.
  cudnnMathType_t allowed(cudnnMathType_t math) const {
    if (precision_ == Precision::f32) return CUDNN_FMA_MATH;
    return math == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION ? CUDNN_TENSOR_OP_MATH : math;
  }

  void set_math(cudnnMathType_t math) const {
    require_cudnn(api_.cudnnSetConvolutionMathType(convolution_, math), "describe a convolution");
  }

  template <class Result, class... Parameters>
  std::vector<Algorithm> rank(cudnnStatus_t (*heuristic)(cudnnHandle_t, Parameters...), const auto& first,
                              const auto& second, const auto& third) const {
    std::array<Result, 16> results{};
    int count = 0;
    std::vector<Algorithm> ranked;
    if (heuristic(handle_, first, second, convolution_, third, std::ssize(results), &count, results.data()) !=
        CUDNN_STATUS_SUCCESS)
      return ranked;
    for (const Result& result : std::span(results).first(count)) {
      if (result.status != CUDNN_STATUS_SUCCESS) continue;
      ranked.push_back(
          {result.algo, allowed(result.mathType), result.determinism == CUDNN_DETERMINISTIC, result.memory});
    }
    return ranked;
  }

  std::vector<Algorithm> rank(ConvolutionPass pass) const {
    set_math(allowed(CUDNN_TENSOR_OP_MATH));
    if (pass == ConvolutionPass::output)
      return rank<cudnnConvolutionFwdAlgoPerf_t>(api_.cudnnGetConvolutionForwardAlgorithm_v7, x_, weight_,
                                                 y_);
    if (pass == ConvolutionPass::input_gradient)
      return rank<cudnnConvolutionBwdDataAlgoPerf_t>(api_.cudnnGetConvolutionBackwardDataAlgorithm_v7,
                                                     weight_, y_, x_);
    return rank<cudnnConvolutionBwdFilterAlgoPerf_t>(api_.cudnnGetConvolutionBackwardFilterAlgorithm_v7, x_,
                                                     y_, weight_);
  }

  // Ranks algorithms by cuDNN's heuristics, not by benchmarking: a speech batch has a new length at almost
  // every step.
  std::vector<Algorithm> find_algorithms(ConvolutionPass pass) const {
    std::vector<Algorithm> ranked = rank(pass);
    // Fallback algorithms, which also report the cause if the heuristics failed. Algorithm 1 is
    // deterministic, and 0 needs almost no workspace.
    ranked.push_back({1, allowed(CUDNN_DEFAULT_MATH), true});
    ranked.push_back({0, allowed(CUDNN_DEFAULT_MATH), pass == ConvolutionPass::output});
    std::ranges::stable_partition(ranked, &Algorithm::repeatable);
    return ranked;
  }

  const Cudnn& api_ = cudnn();
  cudnnHandle_t handle_;
  Precision precision_;
  TensorDescriptor x_;
  TensorDescriptor y_;
  FilterDescriptor weight_;
  ConvolutionDescriptor convolution_;
  std::array<std::vector<Algorithm>, 3> algorithms_;
};

struct Plans {
  static constexpr std::size_t most = 8192;

  std::map<ConvolutionGeometry, Plan> by_geometry;
  // Algorithms whose workspace is at least this large are tried last. It drops to any size that the memory
  // pool refuses, so that a full GPU is not asked again at every step.
  std::size_t doubtful_workspace = std::size_t{1} << 30U;
};

}  // namespace

void convolve(Gpu& gpu, const ConvolutionGeometry& geometry, ConvolutionPass pass,
              const ConvolutionArrays& arrays) {
  auto& plans = gpu.cache<Plans>();
  if (plans.by_geometry.size() >= Plans::most) plans.by_geometry.clear();
  Plan& plan = plans.by_geometry.try_emplace(geometry, gpu, geometry).first->second;
  std::vector<Algorithm>& algorithms = plan.algorithms(pass);
  const auto promising = [&](const Algorithm& each) {
    return !each.failed && each.workspace < plans.doubtful_workspace;
  };
  std::ranges::stable_partition(algorithms, promising);

  std::exception_ptr shortage;
  std::string failure;
  for (Algorithm& algorithm : algorithms) {
    try {
      cudnnStatus_t status = algorithm.sized ? CUDNN_STATUS_SUCCESS : plan.size_workspace(pass, algorithm);
      algorithm.sized = status == CUDNN_STATUS_SUCCESS;
      if (algorithm.sized)
        status = plan.run(pass, algorithm, arrays, gpu.workspace(algorithm.workspace).raw());
      algorithm.failed = status != CUDNN_STATUS_SUCCESS;
      if (!algorithm.failed) return;
      if (failure.empty()) failure = describe(status);
      cudaGetLastError();  // clears the error, which the next launch would otherwise report
    } catch (const OutOfMemory&) {
      shortage = std::current_exception();
      plans.doubtful_workspace = std::min(plans.doubtful_workspace, algorithm.workspace);
    }
  }
  gpu.context().synchronize();  // surfaces an earlier kernel's fault, which fails every later call
  if (shortage) std::rethrow_exception(shortage);
  fail({ErrorKind::device, "precision"},
       "cuDNN could not run a convolution of {} to {} channels with a {} x {} kernel: {}; run the GPU "
       "self-test, "
       "and try f32 precision",
       geometry.input_channels, geometry.output_channels, geometry.time.kernel, geometry.band.kernel,
       failure);
}

}  // namespace asr::kernels::cuda
