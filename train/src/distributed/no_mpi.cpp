#include <cstdlib>

#include "asr/core/check.h"
#include "asr/train/job.h"
#include "asr/train/train.h"

namespace asr {
namespace {

void refuse_mpi_job(const FailurePolicy& /*policy*/, int processes, OpenContexts /*open*/,
                    ReplicaBody /*body*/) {
  fail(ErrorKind::unsupported,
       "this is one of {} processes, but this build has no MPI; install libopenmpi-dev and build again, or "
       "start one process, which can run several towers",
       processes);
}

}  // namespace

const Launcher* mpi_launcher() {
  static constexpr Launcher launcher{refuse_mpi_job, [] { std::_Exit(1); }};
  return &launcher;
}

std::string mpi_library() { return {}; }

}  // namespace asr
