#pragma once

namespace asr {

/// Returns the default number of CPU threads: OMP_NUM_THREADS if it is set, and otherwise the number of cores
/// in the affinity mask, capped by any cgroup CPU quota. It never exceeds OMP_THREAD_LIMIT.
int usable_cores();

}  // namespace asr
