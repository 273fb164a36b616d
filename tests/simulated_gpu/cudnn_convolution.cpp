// Simulates cuDNN's legacy convolutions. Each pass offers the same algorithms, best first:
//   5 not supported
//   3 not deterministic, for the gradients
//   2 with a workspace of `greedy_workspace_mib`
//   1 with a small workspace
//   0 with none; not deterministic, for the gradients

#include <algorithm>
#include <array>
#include <cstdint>

#include "simulated_gpu/card.h"
#include "simulated_gpu/cudnn.h"
#include "simulated_gpu/memory.h"

namespace asr::sim {
namespace {

enum class Written : std::uint8_t { y, x, weight };

struct Extents {
  int n = 0;
  int c = 0;
  int h = 0;
  int w = 0;

  bool operator==(const Extents&) const = default;
  std::size_t elements() const { return offset(n, 0, 0, 0); }
  // An element's offset in the channels-last (NHWC) layout.
  std::size_t offset(std::size_t in_n, std::size_t in_h, std::size_t in_w, std::size_t in_c) const {
    return (((((in_n * h) + in_h) * w) + in_w) * c) + in_c;
  }
};

Extents read_tensor(cudnnTensorDescriptor_t descriptor, cudnnDataType_t expected_type) {
  cudnnDataType_t type{};
  Extents size;
  Extents stride;
  demand_read(cudnnGetTensor4dDescriptor(descriptor, &type, &size.n, &size.c, &size.h, &size.w, &stride.n,
                                         &stride.c, &stride.h, &stride.w));
  demand(type == expected_type, "a convolution's tensors and filter differ in type");
  demand(stride == Extents{size.h * size.w * size.c, 1, size.w * size.c, size.c},
         "only dense NHWC tensors are simulated");
  return size;
}

class Convolution {
 public:
  Convolution(cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t filter,
              cudnnConvolutionDescriptor_t convolution, cudnnTensorDescriptor_t y) {
    cudnnDataType_t type{};
    cudnnTensorFormat_t layout{};
    demand_read(
        cudnnGetFilter4dDescriptor(filter, &type, &layout, &weight_.n, &weight_.c, &weight_.h, &weight_.w));
    demand(layout == CUDNN_TENSOR_NHWC, "only NHWC filters are simulated");
    x_ = read_tensor(x, type);
    y_ = read_tensor(y, type);

    Extents dilation;
    cudnnConvolutionMode_t mode{};
    cudnnDataType_t compute{};
    cudnnMathType_t math{};
    demand_read(cudnnGetConvolution2dDescriptor(convolution, &pad_.h, &pad_.w, &stride_.h, &stride_.w,
                                                &dilation.h, &dilation.w, &mode, &compute));
    demand_read(cudnnGetConvolutionGroupCount(convolution, &groups_));
    demand_read(cudnnGetConvolutionMathType(convolution, &math));
    demand(mode == CUDNN_CROSS_CORRELATION && dilation.h == 1 && dilation.w == 1,
           "flipped and dilated filters are not simulated");
    demand(compute == CUDNN_DATA_FLOAT, "a convolution of f32 or bf16 computes in f32");
    demand(weight_.n % groups_ == 0, "the groups do not divide the output channels");
    format_ = format_of(type, math);

    Extents implied;
    demand_read(cudnnGetConvolution2dForwardOutputDim(convolution, x, filter, &implied.n, &implied.c,
                                                      &implied.h, &implied.w));
    demand(implied == y_, "a convolution's output has the wrong shape");
  }

  std::size_t workspace_bytes(int algorithm) const {
    if (algorithm == 0) return 0;
    return algorithm == 2 ? card().greedy_workspace_mib * mib : 4 * weight_.elements();
  }

  struct Call {
    Written written;
    int algorithm;
    const void* alpha;
    const void* beta;
    const void* x;
    const void* weight;
    const void* y;
    void* workspace;
    std::size_t workspace_bytes;
  };

  cudnnStatus_t run(cudnnHandle_t handle, const Call& call) const {
    if (!supported(call.algorithm)) return CUDNN_STATUS_NOT_SUPPORTED;
    if (!handle->load_kernels()) return CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
    if ((card().failing_algorithms >> call.algorithm) % 2 != 0) return CUDNN_STATUS_EXECUTION_FAILED;
    counters().last_algorithm = call.algorithm;
    const Workspace workspace(call.workspace, call.workspace_bytes, workspace_bytes(call.algorithm),
                              "a convolution's workspace");
    const std::array arrays{Array(call.y, y_.elements(), format_, "a convolution's y"),
                            Array(call.x, x_.elements(), format_, "a convolution's x"),
                            Array(call.weight, weight_.elements(), format_, "a convolution's filter")};
    handle->launch(work_of(arrays[0].bytes() + arrays[1].bytes() + arrays[2].bytes()),
                   [=, *this, written = call.written, alpha = *static_cast<const float*>(call.alpha),
                    beta = *static_cast<const float*>(call.beta)] {
                     workspace.scribble();
                     std::array<Doubles, 3> values{arrays[0].read(), arrays[1].read(), arrays[2].read()};
                     Doubles& result = values.at(static_cast<std::size_t>(written));
                     result.assign(result.size(), 0);
                     compute(written, values[1], values[2], values[0]);
                     arrays.at(static_cast<std::size_t>(written)).blend(result, alpha, beta);
                   });
    return CUDNN_STATUS_SUCCESS;
  }

  static bool supported(int algorithm) { return algorithm <= 3; }

 private:
  Work work_of(double bytes) const {
    Work work = matmul_work(
        bytes, 2.0 * static_cast<double>(y_.elements()) * weight_.h * weight_.w * weight_.c, format_);
    if (weight_.c < 64) work.tflops_per_second = std::min(work.tflops_per_second, rate::narrow_convolution);
    if (weight_.c < 8) work = {work.bytes, work.flops, false, rate::degenerate_convolution};
    return work;
  }

  // Calls `visit(offset in x, offset in the patch)` for each tap of an output pixel that lies inside the
  // input.
  void for_each_tap(std::size_t pixel, int group, const auto& visit) const {
    for (int tap = 0; tap < weight_.h * weight_.w; ++tap) {
      const int h = (static_cast<int>(pixel / y_.w % y_.h) * stride_.h) - pad_.h + (tap / weight_.w);
      const int w = (static_cast<int>(pixel % y_.w) * stride_.w) - pad_.w + (tap % weight_.w);
      if (h < 0 || h >= x_.h || w < 0 || w >= x_.w) continue;
      visit(x_.offset(pixel / y_.w / y_.h, h, w, std::size_t{1} * group * weight_.c),
            weight_.offset(0, 0, tap, 0));
    }
  }

  // Computes one group for a range of output pixels, by im2col and matrix multiplication. Matrices are
  // column-major.
  void compute(Written written, int group, std::size_t first, std::size_t pixels, const Doubles& filters,
               Doubles& x, Doubles& weight, Doubles& y) const {
    const std::size_t size = weight_.offset(1, 0, 0, 0);
    const std::size_t outputs = y_.c / groups_;
    const auto in_y = [&](std::size_t i) { return &y[((first + i) * y_.c) + (group * outputs)]; };
    Doubles patches(size * pixels);     // [size, pixels]
    Doubles results(outputs * pixels);  // [outputs, pixels]
    for (std::size_t i = 0; i < pixels; ++i) {
      std::copy_n(in_y(i), outputs, &results[i * outputs]);
      for_each_tap(first + i, group, [&](std::size_t at, std::size_t tap) {
        std::copy_n(&x[at], weight_.c, &patches[(i * size) + tap]);
      });
    }
    if (written == Written::y) {
      results = multiply(filters, patches, outputs, pixels, size);
      for (std::size_t i = 0; i < pixels; ++i) std::copy_n(&results[i * outputs], outputs, in_y(i));
    } else if (written == Written::weight) {
      const Doubles sums = multiply(patches, transposed(results, outputs, pixels), size, outputs, pixels);
      add_scaled(1, sums.data(), sums.size(), &weight[group * sums.size()]);
    } else {
      patches = multiply(filters, results, size, pixels, outputs);
      for (std::size_t i = 0; i < pixels; ++i)
        for_each_tap(first + i, group, [&](std::size_t at, std::size_t tap) {
          add_scaled(1, &patches[(i * size) + tap], weight_.c, &x[at]);
        });
    }
  }

  void compute(Written written, Doubles& x, Doubles& weight, Doubles& y) const {
    constexpr std::size_t most_pixels = 384;
    const std::size_t pixels = y.size() / y_.c;
    const auto each = static_cast<std::ptrdiff_t>(weight.size() / groups_);
    for (int group = 0; group < groups_; ++group) {
      Doubles filters(weight.begin() + (group * each), weight.begin() + ((group + 1) * each));
      if (written == Written::y) filters = transposed(filters, weight_.offset(1, 0, 0, 0), y_.c / groups_);
      for (std::size_t first = 0; first < pixels; first += most_pixels)
        compute(written, group, first, std::min(most_pixels, pixels - first), filters, x, weight, y);
    }
  }

  Extents x_;
  Extents y_;
  Extents weight_;
  Extents pad_;
  Extents stride_;
  int groups_ = 1;
  Format format_;
};

// Ranks the algorithms. Like the real heuristics, it suggests tensor cores whatever the descriptor's math
// type, and ignores free memory.
template <class Result>
cudnnStatus_t rank(cudnnHandle_t handle, const Convolution& convolution, Written written, int wanted,
                   int* count, Result* results) {
  if (!handle->load_kernels()) return CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  *count = 0;
  for (const int algorithm : {5, 3, 2, 1, 0}) {
    if (*count == wanted || (algorithm == 3 && written == Written::y)) continue;
    const bool repeatable = written == Written::y || algorithm % 3 != 0;
    results[(*count)++] = {
        .algo = static_cast<decltype(Result::algo)>(algorithm),
        .status = Convolution::supported(algorithm) ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED,
        .memory = convolution.workspace_bytes(algorithm),
        .determinism = repeatable ? CUDNN_DETERMINISTIC : CUDNN_NON_DETERMINISTIC,
        .mathType = algorithm == 2 ? CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION : CUDNN_DEFAULT_MATH};
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t size(const Convolution& convolution, int algorithm, std::size_t* bytes) {
  *bytes = convolution.workspace_bytes(algorithm);
  return Convolution::supported(algorithm) ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED;
}

}  // namespace

StandIns convolution_stand_ins() {
  const auto rank_y = [](auto handle, auto x, auto w, auto op, auto y, auto... rest) {
    return rank(handle, {x, w, op, y}, Written::y, rest...);
  };
  const auto rank_x = [](auto handle, auto w, auto y, auto op, auto x, auto... rest) {
    return rank(handle, {x, w, op, y}, Written::x, rest...);
  };
  const auto rank_w = [](auto handle, auto x, auto y, auto op, auto w, auto... rest) {
    return rank(handle, {x, w, op, y}, Written::weight, rest...);
  };
  const auto size_y = [](auto, auto x, auto w, auto op, auto y, auto... rest) {
    return size({x, w, op, y}, rest...);
  };
  const auto size_x = [](auto, auto w, auto y, auto op, auto x, auto... rest) {
    return size({x, w, op, y}, rest...);
  };
  const auto size_w = [](auto, auto x, auto y, auto op, auto w, auto... rest) {
    return size({x, w, op, y}, rest...);
  };
  const auto run_y = [](auto handle, auto alpha, auto x_shape, auto x, auto w_shape, auto w, auto op,
                        auto algorithm, auto space, auto bytes, auto beta, auto y_shape, auto y) {
    return Convolution(x_shape, w_shape, op, y_shape)
        .run(handle, {Written::y, algorithm, alpha, beta, x, w, y, space, bytes});
  };
  const auto run_x = [](auto handle, auto alpha, auto w_shape, auto w, auto y_shape, auto y, auto op,
                        auto algorithm, auto space, auto bytes, auto beta, auto x_shape, auto x) {
    return Convolution(x_shape, w_shape, op, y_shape)
        .run(handle, {Written::x, algorithm, alpha, beta, x, w, y, space, bytes});
  };
  const auto run_w = [](auto handle, auto alpha, auto x_shape, auto x, auto y_shape, auto y, auto op,
                        auto algorithm, auto space, auto bytes, auto beta, auto w_shape, auto w) {
    return Convolution(x_shape, w_shape, op, y_shape)
        .run(handle, {Written::weight, algorithm, alpha, beta, x, w, y, space, bytes});
  };
  return {ASR_STAND_IN(cudnnGetConvolutionForwardAlgorithm_v7, rank_y),
          ASR_STAND_IN(cudnnGetConvolutionBackwardDataAlgorithm_v7, rank_x),
          ASR_STAND_IN(cudnnGetConvolutionBackwardFilterAlgorithm_v7, rank_w),
          ASR_STAND_IN(cudnnGetConvolutionForwardWorkspaceSize, size_y),
          ASR_STAND_IN(cudnnGetConvolutionBackwardDataWorkspaceSize, size_x),
          ASR_STAND_IN(cudnnGetConvolutionBackwardFilterWorkspaceSize, size_w),
          ASR_STAND_IN(cudnnConvolutionForward, run_y),
          ASR_STAND_IN(cudnnConvolutionBackwardData, run_x),
          ASR_STAND_IN(cudnnConvolutionBackwardFilter, run_w)};
}

}  // namespace asr::sim
