#include "distributed/replica_thread.h"

namespace asr {

std::string nccl_fault() {
  return "this build has no NCCL, which joins GPUs; install its header (or set NCCL_ROOT), and build again";
}

std::unique_ptr<Communicator> make_nccl_communicator(Context& /*ctx*/, Communicator& /*host*/,
                                                     FailureMonitor& /*monitor*/, bool /*shares_process*/) {
  throw Error(ErrorKind::unsupported, nccl_fault());
}

}  // namespace asr
