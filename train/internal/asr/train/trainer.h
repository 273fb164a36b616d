#pragma once

#include "asr/core/function_ref.h"
#include "asr/train/communicator.h"
#include "asr/train/train.h"

namespace asr {

/// Polled after each training or validation batch. If it returns true on any replica, the run saves a
/// checkpoint and returns.
using ShouldStop = FunctionRef<bool()>;

/// One replica's part of `train`, without the step log and TensorBoard. Every replica of a job calls it. Each
/// replica's observer receives the same reports, apart from timings. The result lacks the device and memory.
TrainingResult train_replica(Context& ctx, Communicator& peers, const TrainingOptions& options,
                             const std::filesystem::path& run_directory, TrainingObserver& observer,
                             ShouldStop should_stop);

}  // namespace asr
