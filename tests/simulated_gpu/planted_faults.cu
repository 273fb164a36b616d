// Small pieces of GPU code, each with a switch that plants one fault in it. Without its fault, each ends with
// status 0; with its fault, the simulated GPU must stop it or make it compute a wrong result.
// Usage: asr-planted-faults NAME healthy|faulty

#include <cstdio>
#include <numeric>
#include <vector>

#include "cuda/frames.cuh"
#include "cuda/lstm_plan.h"
#include "simulated_gpu/planted_faults.h"

namespace asr::kernels::cuda {
namespace {

__global__ void fill_kernel(float* values, Index count) {
  if (threadIdx.x < count) values[threadIdx.x] = 1;
}

__global__ void reverse_kernel(float* values, bool wait, unsigned shift) {
  shared_memory<float>()[threadIdx.x + shift] = values[threadIdx.x];
  if (wait) __syncthreads();
  values[threadIdx.x] = shared_memory<float>()[blockDim.x - 1 - threadIdx.x + shift];
}

// Without its barrier (`wait` false), this kernel is still right by luck in one of the two thread orders.
__global__ void broadcast_kernel(float* values, bool wait) {
  if (threadIdx.x == 0) *shared_memory<float>() = 1;
  if (wait) __syncthreads();
  values[threadIdx.x] = *shared_memory<float>();
}

__global__ void diverge_kernel(unsigned waiting) {
  if (threadIdx.x < waiting) __syncthreads();
}

struct Pointers {
  float* values;
  const float* unused;
};

__global__ void keep_kernel(Pointers pointers) { pointers.values[threadIdx.x] = 1; }

bool all_ones(Gpu& gpu, const Tensor& values) {
  return values.to_host(gpu.context()) == std::vector<float>(values.elements(), 1);
}

template <Index count>
bool overrun(Gpu& gpu, bool faulty) {
  const Tensor values = gpu.scratch({count});
  launch_kernel(gpu, fill_kernel, {{}, 1}, values.data(), faulty ? count + 1 : count);
  return all_ones(gpu, values);
}

bool reverses(Gpu& gpu, bool wait, unsigned shift) {
  std::vector<float> numbers(block_size);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Tensor values = Tensor::from_host(gpu.context(), {block_size}, numbers);
  launch_kernel(gpu, reverse_kernel, {{}, 1, block_size, block_size * sizeof(float)}, values.data(), wait,
                shift);
  return values.to_host(gpu.context()) == std::vector(numbers.rbegin(), numbers.rend());
}

bool lucky_barrier(Gpu& gpu, bool faulty) {
  const Tensor values = gpu.scratch({block_size});
  launch_kernel(gpu, broadcast_kernel, {{}, 1, block_size, sizeof(float)}, values.data(), !faulty);
  return all_ones(gpu, values);
}

bool divergent_barrier(Gpu& gpu, bool faulty) {
  launch_kernel(gpu, diverge_kernel, {{}, 1}, faulty ? warp_size : block_size);
  gpu.context().synchronize();
  return true;
}

bool illegal_grid(Gpu& gpu, bool faulty) {
  launch_kernel(gpu, diverge_kernel, {{}, {1, faulty ? 65536U : 2U}}, block_size);
  return true;
}

bool missing_stream_wait(Gpu& gpu, bool faulty) {
  const Tensor values = gpu.scratch({64});
  cudaStream_t other = nullptr;
  cudaEvent_t cleared = nullptr;
  cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
  cudaEventCreateWithFlags(&cleared, cudaEventDisableTiming);
  cudaMemsetAsync(values.raw(), 0, values.bytes(), other);
  cudaEventRecord(cleared, other);
  if (!faulty) cudaStreamWaitEvent(gpu.stream(), cleared, 0);
  const bool right = values.to_host(gpu.context()) == std::vector<float>(64);
  cudaEventDestroy(cleared);
  cudaStreamDestroy(other);
  return right;
}

bool host_pointer(Gpu& gpu, bool faulty) {
  const Tensor values = gpu.scratch({block_size});
  const std::vector<float> host(block_size);
  launch_kernel(gpu, keep_kernel, {{}, 1}, Pointers{values.data(), faulty ? host.data() : values.data()});
  return all_ones(gpu, values);
}

bool host_access(Gpu& gpu, bool faulty) {
  const Tensor values = Tensor::from_host(gpu.context(), {1}, std::vector{1.0F});
  return all_ones(gpu, values) && (!faulty || *values.data() == 1);
}

bool freed_block(Gpu& gpu, bool faulty) {
  Context pooled(gpu.context().device());
  const Gpu& own = gpu_of(pooled);
  Tensor values = Tensor::from_host(pooled, {64}, std::vector<float>(64, 1));
  const Tensor alias = borrow(own, values.data(), 64);
  if (faulty) values = Tensor();
  return alias.to_host(pooled) == std::vector<float>(64, 1);
}

// Runs one frame through a one-unit LSTM. The fault is to call cuDNN's backward passes in the wrong order.
bool backward_out_of_order(Gpu& gpu, bool faulty) {
  const Cudnn& api = cudnn();
  const LstmPlan& plan = LstmPlan::of(gpu, {{}, 1, 1, 0, 1});
  const std::vector<std::int32_t> ones(3, 1);
  const Tensor lengths = Tensor::from_host(gpu.context(), {3}, ones);
  const RnnDataDescriptor data;
  const TensorDescriptor state;
  api.cudnnSetRNNDataDescriptor(data, CUDNN_DATA_FLOAT, CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED, 1, 1, 1,
                                ones.data(), nullptr);
  api.cudnnSetTensorNdDescriptor(state, CUDNN_DATA_FLOAT, 3, ones.data(), ones.data());
  constexpr std::size_t bytes = 256;
  const Tensor arrays = Tensor::zeros(gpu.context(), {8, bytes / sizeof(float)});
  const auto array = [&](Index row) { return arrays.slice(row, row + 1).raw(); };
  const auto* on_device = lengths.data<std::int32_t>();

  api.cudnnRNNForward(gpu.cudnn_handle(), plan.descriptor(), CUDNN_FWD_MODE_TRAINING, on_device, data,
                      array(0), data, array(1), state, nullptr, nullptr, state, nullptr, nullptr, bytes,
                      array(2), bytes, array(3), bytes, array(4));
  const auto backward_data = [&] {
    api.cudnnRNNBackwardData_v8(gpu.cudnn_handle(), plan.descriptor(), on_device, data, array(1), array(5),
                                data, array(6), state, nullptr, nullptr, nullptr, state, nullptr, nullptr,
                                nullptr, bytes, array(2), bytes, array(3), bytes, array(4));
  };
  if (!faulty) backward_data();
  api.cudnnRNNBackwardWeights_v8(gpu.cudnn_handle(), plan.descriptor(), CUDNN_WGRAD_MODE_ADD, on_device, data,
                                 array(0), state, nullptr, data, array(1), bytes, array(7), bytes, array(3),
                                 bytes, array(4));
  if (faulty) backward_data();
  gpu.context().synchronize();
  return true;
}

bool run_trial(const std::string& name, bool faulty) {
  Trials trials{
      {"overrun", overrun<37>},
      {"overrun-to-next-page", overrun<64>},
      {"shared-overrun", [](Gpu& gpu, bool planted) { return reverses(gpu, true, planted ? 1 : 0); }},
      {"missing-barrier", [](Gpu& gpu, bool planted) { return reverses(gpu, !planted, 0); }},
      {"lucky-barrier", lucky_barrier},
      {"divergent-barrier", divergent_barrier},
      {"illegal-grid", illegal_grid},
      {"missing-stream-wait", missing_stream_wait},
      {"host-pointer", host_pointer},
      {"host-access", host_access},
      {"freed-block", freed_block},
      {"backward-out-of-order", backward_out_of_order}};
  trials.merge(ptx_trials());
  Context ctx(Device::cuda(), {.pool = PoolPolicy::unpooled, .precision = Precision::f32});
  return trials.at(name)(gpu_of(ctx), faulty);
}

}  // namespace
}  // namespace asr::kernels::cuda

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): that fails the trial too
  const std::vector<std::string> arguments(argv, argv + argc);
  if (asr::kernels::cuda::run_trial(arguments.at(1), arguments.at(2) == "faulty")) return 0;
  std::fputs("simulated GPU: a wrong result\n", stderr);
  return 1;
}
