#pragma once

namespace asr {

/// OMP_NUM_THREADS if it is set, and otherwise the affinity mask, cut to a cgroup's CPU quota. Never above
/// OMP_THREAD_LIMIT.
int usable_cores();

}  // namespace asr
