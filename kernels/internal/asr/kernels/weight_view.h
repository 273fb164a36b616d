#pragma once

#include <map>
#include <mutex>
#include <utility>

#include "asr/core/function_ref.h"
#include "asr/kernels/views.h"

namespace asr::kernels {

/// A cache of one weight in the layouts that forward kernels read: packed GEMM panels on the CPU, and a bf16
/// copy or cuDNN's weight space on a GPU. Contexts with the same device and precision may share it, from any
/// thread.
class PreparedForms {
 public:
  /// Returns the cached form of the `count` weight elements that start at `part`, calling `prepare` the first
  /// time. If `forms` is null, nothing is cached and every call prepares.
  static Tensor find(PreparedForms* forms, Context& ctx, const void* part, Index count,
                     FunctionRef<Tensor()> prepare) {
    if (forms == nullptr) return prepare();
    const std::scoped_lock lock(forms->mutex_);
    Tensor& form = forms->forms_[{part, count}];
    if (!form.defined()) {
      form = prepare();
      if (forms->is_shared_) ctx.synchronize();  // other contexts will read it on other CUDA streams
    }
    return form;
  }

  void share_between_contexts() {
    const std::scoped_lock lock(mutex_);
    is_shared_ = true;
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    forms_.clear();
  }

 private:
  std::mutex mutex_;
  bool is_shared_ = false;
  std::map<std::pair<const void*, Index>, Tensor> forms_;
};

/// The weight operand of a matrix multiplication or convolution kernel.
struct WeightView {
  InputView values;
  const void* bf16_copy = nullptr;    ///< Null unless the optimiser keeps a bf16 copy up to date on a GPU.
  PreparedForms* prepared = nullptr;  ///< The cache of the weight's packed forms. Null if there is none.
};

}  // namespace asr::kernels
