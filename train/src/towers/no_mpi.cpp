#include <cstdlib>

#include "asr/core/check.h"
#include "towers/tower.h"

namespace asr {

void run_launched(const JobOptions& /*options*/, int processes, OpenTowers /*open*/, TowerBody /*body*/) {
  fail(
      "this is one of {} processes, but this build has no MPI; install libopenmpi-dev and build again, or "
      "start "
      "one process, which can run several towers",
      processes);
}

void abort_job() { std::_Exit(1); }

std::string mpi_library() { return {}; }

}  // namespace asr
