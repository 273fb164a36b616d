#pragma once

#include <map>
#include <mutex>
#include <utility>

#include "asr/core/function_ref.h"
#include "asr/kernels/views.h"

namespace asr::kernels {

/// One weight in the forms that forward kernels multiply by: packed panels on the CPU, and on a GPU a bf16
/// copy or cuDNN's weight space. Contexts of one device and precision may share them, from any threads.
class PreparedForms {
 public:
  /// What `prepare` makes of `count` of the weight's elements, from `part` on. With null `forms`, it is made
  /// at every call.
  static Tensor find(PreparedForms* forms, Context& ctx, const void* part, Index count,
                     FunctionRef<Tensor()> prepare) {
    if (forms == nullptr) return prepare();
    const std::scoped_lock lock(forms->mutex_);
    Tensor& form = forms->forms_[{part, count}];
    if (!form.defined()) {
      form = prepare();
      if (forms->is_shared_) ctx.synchronize();  // another context has another stream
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

/// A weight, for a kernel that multiplies by it.
struct WeightView {
  InputView values;
  const void* bf16_copy = nullptr;    ///< Null unless a GPU's optimiser keeps one up to date.
  PreparedForms* prepared = nullptr;  ///< Null unless the weight's prepared forms are kept.
};

}  // namespace asr::kernels
