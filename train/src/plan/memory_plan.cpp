#include "plan/memory_plan.h"

#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/memory.h"
#include "asr/core/pool.h"
#include "asr/core/units.h"
#include "asr/kernels/back_end.h"
#include "asr/train/defaults.h"

namespace asr {
namespace {

double weights_in(const StoredModel& model) {
  double total = 0;
  for (const auto& [name, tensor] : model.file.tensors())
    total += name.find('/') == std::string::npos ? static_cast<double>(tensor.elements()) : 0;
  return total;
}

// A block keeps about 1.4 floats a frame for each row of its matrices.
double activation_bytes_per_frame(const Architecture& architecture) {
  FrameShape shape = architecture.input();
  for (const auto& layer : architecture.layers) shape = layer->output(shape);
  return 1.4 * sizeof(float) * architecture.encoder_weights() / static_cast<double>(shape.width());
}

}  // namespace

MemoryPlan::MemoryPlan(Context& ctx, Communicator& peers, const Architecture& architecture,
                       const std::optional<StoredModel>& initial)
    : architecture_(architecture),
      is_cpu_(ctx.device() == Device::cpu()),
      weights_(std::max(architecture.encoder_weights(), initial ? weights_in(*initial) : 0)),
      frozen_weight_bytes_(kernels::start_back_end(ctx).precision == Precision::bf16 ? 2 : 4),
      bytes_per_sample_(activation_bytes_per_frame(architecture) /
                        (architecture.output_frame_seconds() * architecture.features.sample_rate)) {
  auto own = static_cast<double>(memory_capacity(ctx));
  if (is_cpu_) own = std::min(own, static_cast<double>(host_memory()->figures().total) / peers.size());
  capacity_ = std::ranges::min(peers.all_gather_values(own > 0 ? own : HUGE_VAL));
}

// A trained weight has a value, a gradient, and one or two optimiser moments.
double MemoryPlan::state_bytes(const TrainingOptions& options, bool with_lora) const {
  const double trained = sizeof(float) * (options.optimizer.kind == OptimizerOptions::Kind::sgd ? 3.0 : 4.0);
  return weights_ * (with_lora ? frozen_weight_bytes_ + (0.03 * trained) : trained);
}

double MemoryPlan::spare_bytes(const TrainingOptions& options) const {
  return (0.8 * capacity_) - state_bytes(options, options.lora.value_or(0) > 0);
}

bool MemoryPlan::has_room_to_train_all(const TrainingOptions& options) const {
  return state_bytes(options, false) <= 0.8 * capacity_;
}

// Only the CPU needs this check. A GPU allocation fails cleanly, but the operating system overcommits host
// memory and kills the process later.
void MemoryPlan::require_room(const TrainingOptions& options) const {
  const bool may_use_lora = !options.init.empty() && options.lora != 0;
  const auto needed = static_cast<std::size_t>(state_bytes(options, may_use_lora));
  const std::size_t total = host_memory()->figures().total;
  require(
      !is_cpu_ || total == 0 || needed <= total, ErrorKind::out_of_memory,
      "{}: training so many parameters takes {}, and this machine has {}; use {}",
      options.init.empty() ? architecture_name(options) : options.init, format_bytes(needed),
      format_bytes(total),
      options.lora == 0 && !options.init.empty() ? "LoRA, or a smaller model" : "fewer or smaller layers");
}

bool MemoryPlan::needs_recompute(const TrainingOptions& options, Index samples) const {
  const double window = architecture_.window_seconds().value_or(0) * architecture_.features.sample_rate;
  return bytes_per_sample_ * std::max(window, static_cast<double>(samples)) > spare_bytes(options);
}

// A CPU multiplies no faster with more than about 1,500 frames at once.
Index MemoryPlan::micro_batch_samples(const TrainingOptions& options) const {
  if (!is_cpu_ || (options.lora.value_or(0) == 0 && !architecture_.window_seconds())) return 0;
  if (architecture_.window_seconds()) return 1;
  const double enough = 1500 * architecture_.output_frame_seconds() * architecture_.features.sample_rate;
  return static_cast<Index>(std::clamp(spare_bytes(options) / bytes_per_sample_, 1.0, enough));
}

}  // namespace asr
