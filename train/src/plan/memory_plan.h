#pragma once

// Estimates the memory that a run needs, before anything is allocated.

#include "asr/models/stored_model.h"
#include "asr/train/communicator.h"
#include "asr/train/options.h"

namespace asr {

class MemoryPlan {
 public:
  /// Every replica calls it, and all get the capacity of the smallest.
  MemoryPlan(Context& ctx, Communicator& peers, const Architecture& architecture,
             const std::optional<StoredModel>& initial);

  /// True if every weight with its gradient and optimiser state leaves room for a batch.
  bool has_room_to_train_all(const TrainingOptions& options) const;
  /// Throws if the weights and their training state exceed a CPU's memory.
  void require_room(const TrainingOptions& options) const;
  /// True if the activations of a single utterance of this length do not fit.
  bool needs_recompute(const TrainingOptions& options, Index samples) const;
  /// The most samples in a micro-batch, or 0 to leave that to an allocation that fails.
  Index micro_batch_samples(const TrainingOptions& options) const;

 private:
  double state_bytes(const TrainingOptions& options, bool with_lora) const;
  double spare_bytes(const TrainingOptions& options) const;

  const Architecture& architecture_;
  bool is_cpu_;
  double capacity_ = 0;
  double weights_;
  double frozen_weight_bytes_;
  double bytes_per_sample_;  // of the activations that the backward pass needs
};

}  // namespace asr
