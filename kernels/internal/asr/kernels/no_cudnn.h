#pragma once

#include "asr/core/context_access.h"

namespace asr::kernels {

/// A context that will run only losses needs no cuDNN. Inside PyTorch, the one that is loaded may be for
/// another version of CUDA. Set `is_set` before the context's first kernel.
struct NoCudnn {
  static NoCudnn& of(Context& ctx) { return ContextAccess::cache<NoCudnn>(ctx); }

  bool is_set = false;
};

}  // namespace asr::kernels
