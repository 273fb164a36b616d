#include "towers/tower.h"

namespace asr {

std::string nccl_fault() {
  return "this build has no NCCL, which joins GPUs; install its header (or set NCCL_ROOT), and build again";
}

std::unique_ptr<Communicator> make_nccl_communicator(Context& /*ctx*/, Communicator& /*host*/,
                                                     Inquest& /*inquest*/, bool /*shares_process*/) {
  throw Error(nccl_fault());
}

}  // namespace asr
