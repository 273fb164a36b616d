#include "loss_call.h"

#include <map>
#include <mutex>

#include "asr/core/check.h"
#include "asr/core/interop.h"
#include "asr/core/pool.h"
#include "asr/core/tape_access.h"
#include "asr/kernels/no_cudnn.h"

namespace asr::python {

struct SharedContext {
  SharedContext(Device device, const ContextOptions& options) : ctx(device, options) {
    kernels::NoCudnn::of(ctx).is_set = true;
  }

  Context ctx;
  std::mutex mutex;
};

namespace {

// The GIL guards this. It is never destroyed, because CUDA may have shut down by then.
std::map<Placement, SharedContext>& shared_contexts() {
  static auto* const contexts = new std::map<Placement, SharedContext>;
  return *contexts;
}

SharedContext& context_for(const Placement& placement) {
  if (const auto found = shared_contexts().find(placement); found != shared_contexts().end())
    return found->second;
  const auto [gpu, stream, threads, allows_bf16] = placement;
  const Device device = gpu < 0 ? Device::cpu() : Device::cuda(gpu);
  const std::shared_ptr<void> current = keep_current_gpu(device);
  const ContextOptions options{.threads = threads,
                               .precision = allows_bf16 ? Precision::bf16 : Precision::f32};
  return shared_contexts().try_emplace(placement, device, options).first->second;
}

}  // namespace

LossCall::LossCall(const Placement& placement, const std::vector<FloatArray>& inputs,
                   const std::vector<bool>& tracked, const FloatArray& losses)
    // NOLINTNEXTLINE(performance-no-int-to-ptr): PyTorch gives its stream as a number
    : stream_(reinterpret_cast<void*>(std::get<1>(placement))),
      shared_(context_for(placement)),
      losses_(view_of(losses)) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs_.push_back(view_of(inputs[i]));
    if (tracked.at(i)) inputs_.back().track();
  }
}

Tensor LossCall::view_of(const FloatArray& array) const {
  const Device device =
      array.device_type() == nb::device::cuda::value ? Device::cuda(array.device_id()) : Device::cpu();
  require(device == shared_.ctx.device(), "the tensors must be on one device, but are on {} and {}",
          to_string(shared_.ctx.device()), to_string(device));
  require(array.size() > 0 && array.ndim() >= 1 && array.ndim() <= 4,
          "a tensor is empty, or has the wrong number of dimensions");
  const std::shared_ptr<void> data(std::make_shared<FloatArray>(array), const_cast<float*>(array.data()));
  return Tensor::borrow(data, Shape(std::span(array.shape_ptr(), array.ndim())), DType::f32, device);
}

void LossCall::run(FunctionRef<void(Context&)> work) {
  const nb::gil_scoped_release released;
  const std::scoped_lock lock(shared_.mutex);
  const std::shared_ptr<void> current = keep_current_gpu(shared_.ctx.device());
  run_in_stream_order(shared_.ctx, stream_, [&] { work(shared_.ctx); });
}

// The losses are copied, because the backward pass reads them and the user may change them. Our view of the
// copy ends here, since it would keep the tensor alive that keeps this call alive.
void LossCall::forward(Loss loss) {
  const Tensor copy = std::exchange(losses_, {});
  run([&](Context& ctx) {
    Tape tape(ctx);
    const Tensor losses = loss(ctx, inputs_);
    copy.copy_from(ctx, losses);
    dlosses_ = losses.gradient();
    backward_ = TapeAccess::detach(tape);
  });
}

void LossCall::backward(const FloatArray& dlosses, const std::vector<FloatArray>& gradients) {
  const Tensor weights = view_of(dlosses);
  std::vector<Tensor> buffers;
  for (const Tensor& input : inputs_) {
    if (!input.gradient()) continue;
    buffers.push_back(view_of(gradients.at(buffers.size())));
    TapeAccess::set_buffer(input.gradient(), buffers.back());
  }
  TapeAccess::set_buffer(dlosses_, weights);
  run([&](Context& ctx) {
    for (const Tensor& buffer : buffers) buffer.zero(ctx);
    backward_();
  });
}

nb::ndarray<nb::pytorch, float> LossCall::pooled_host_buffer() const {
  require(shared_.ctx.device() == Device::cpu(), "only a loss on the CPU has host buffers");
  const std::vector<std::size_t> shape(inputs_[0].shape().begin(), inputs_[0].shape().end());
  using Block = std::shared_ptr<void>;
  auto* const block = new Block(ContextAccess::pool(shared_.ctx).allocate(inputs_[0].bytes()));
  const nb::capsule owner(block, [](void* held) noexcept { delete static_cast<Block*>(held); });
  return {block->get(), shape.size(), shape.data(), owner};
}

void trim_workspaces() {
  for (auto& [placement, shared] : shared_contexts()) {
    const std::shared_ptr<void> current = keep_current_gpu(shared.ctx.device());
    ContextAccess::pool(shared.ctx).trim();
  }
}

}  // namespace asr::python
