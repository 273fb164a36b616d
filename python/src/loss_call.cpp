#include "loss_call.h"

#include <map>
#include <mutex>

#include "asr/core/check.h"
#include "asr/core/interop.h"

namespace asr::python {
namespace {

// A context serves one of the caller's streams for life. So memory that PyTorch frees, with work on it still
// queued, is reused only by work that follows that.
struct IdleContexts {
  std::mutex mutex;
  std::multimap<Placement, std::unique_ptr<Context>> contexts;
};

// It is never destroyed, because CUDA may have shut down by then.
IdleContexts& idle_contexts() {
  static auto* const idle = new IdleContexts;
  return *idle;
}

std::shared_ptr<Context> lease_context(const Placement& placement) {
  IdleContexts& idle = idle_contexts();
  std::unique_ptr<Context> ctx;
  if (const std::scoped_lock lock(idle.mutex); auto entry = idle.contexts.extract(placement))
    ctx = std::move(entry.mapped());
  if (!ctx) {
    const auto [gpu, stream, threads, allows_bf16] = placement;
    const Device device = gpu < 0 ? Device::cpu() : Device::cuda(gpu);
    const std::shared_ptr<void> current = keep_current_gpu(device);
    ctx = std::make_unique<Context>(
        device,
        ContextOptions{.threads = threads, .precision = allows_bf16 ? Precision::bf16 : Precision::f32});
  }
  return {ctx.release(), [&idle, placement](Context* returned) {
            const std::scoped_lock lock(idle.mutex);
            idle.contexts.emplace(placement, returned);
          }};
}

TorchArray to_torch(const Tensor& tensor) {
  std::vector<std::size_t> shape(tensor.shape().rank());
  for (int axis = 0; axis < tensor.shape().rank(); ++axis) shape[axis] = tensor.dim(axis);
  const nb::capsule owner(new Tensor(tensor), [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  const bool is_cpu = tensor.device() == Device::cpu();
  return {tensor.raw(),
          shape.size(),
          shape.data(),
          owner,
          nullptr,
          nb::dtype<float>(),
          is_cpu ? nb::device::cpu::value : nb::device::cuda::value,
          is_cpu ? 0 : tensor.device().index};
}

}  // namespace

LossCall::LossCall(const Placement& placement, const std::vector<FloatArray>& inputs,
                   const std::vector<bool>& tracked)
    : stream_(reinterpret_cast<void*>(
          std::get<1>(placement))),  // NOLINT(performance-no-int-to-ptr): as PyTorch gives it
      ctx_(lease_context(placement)),
      tape_(std::make_unique<Tape>(*ctx_)) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs_.push_back(view_of(inputs[i]));
    if (tracked.at(i)) inputs_.back().track();
  }
}

Tensor LossCall::view_of(const FloatArray& array) const {
  const Device device =
      array.device_type() == nb::device::cuda::value ? Device::cuda(array.device_id()) : Device::cpu();
  require(device == ctx_->device(), "the tensors must be on one device, but are on {} and {}",
          to_string(ctx_->device()), to_string(device));
  require(array.size() > 0 && array.ndim() >= 1 && array.ndim() <= 4,
          "a tensor is empty, or has the wrong number of dimensions");
  const std::shared_ptr<void> data(std::make_shared<FloatArray>(array), const_cast<float*>(array.data()));
  return Tensor::borrow(data, Shape(std::span(array.shape_ptr(), array.ndim())), DType::f32, device);
}

void LossCall::run(FunctionRef<void()> work) {
  const nb::gil_scoped_release released;
  const std::shared_ptr<void> current = keep_current_gpu(ctx_->device());
  run_in_stream_order(*ctx_, stream_, work);
}

TorchArray LossCall::forward(Loss loss) {
  Tensor losses;
  run([&] { losses = loss(*ctx_, inputs_); });
  dlosses_ = losses.gradient();
  return to_torch(losses);
}

std::vector<std::optional<TorchArray>> LossCall::backward(const FloatArray& dlosses) {
  const Tensor weights = view_of(dlosses);
  std::vector<Tensor> gradients;
  run([&] {
    dlosses_.tensor(*ctx_).copy_from(*ctx_, weights);
    tape_->backward();
    for (const Tensor& input : inputs_)
      gradients.push_back(input.gradient() ? input.gradient().tensor(*ctx_) : Tensor());
  });
  std::vector<std::optional<TorchArray>> arrays;
  arrays.reserve(gradients.size());
  for (const Tensor& gradient : gradients)
    arrays.push_back(gradient.defined() ? std::optional(to_torch(gradient)) : std::nullopt);
  return arrays;
}

void free_idle_contexts() {
  IdleContexts& idle = idle_contexts();
  const std::scoped_lock lock(idle.mutex);
  for (auto& [placement, ctx] : idle.contexts) {
    const std::shared_ptr<void> current = keep_current_gpu(ctx->device());
    ctx.reset();
  }
  idle.contexts.clear();
}

}  // namespace asr::python
