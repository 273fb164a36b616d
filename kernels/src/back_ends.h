#pragma once

// What each back end tells of itself.

#include "asr/kernels/back_end.h"
#include "asr/kernels/diagnosis.h"

namespace asr::kernels {

namespace cpu {
BackEndInfo start(Context& ctx);
}  // namespace cpu

namespace cuda {
BackEndInfo start(Context& ctx);
std::vector<Finding> diagnose_libraries(bool needed);
Finding diagnose_gpu(int index);
}  // namespace cuda

}  // namespace asr::kernels
