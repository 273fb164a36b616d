#pragma once

// Assigns devices, threads and memory to the replicas of a job.

#include "asr/train/job.h"
#include "asr/train/train.h"

namespace asr {

/// Returns the number of processes in the job, which is 1 unless it has a launcher.
int process_count(const JobOptions& job);

/// Opens a context for each replica of this process, tells the observer which devices were chosen and why,
/// and runs `body` on every replica.
void run_on_devices(const JobOptions& job, TrainingObserver& observer, ReplicaBody body);

}  // namespace asr
