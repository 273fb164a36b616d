#pragma once

#include <memory>

#include "asr/core/context.h"

namespace asr {

/// The parts of a context that are not public.
struct ContextAccess {
  static Pool& pool(Context& ctx) { return *ctx.pool_; }
  /// Where `kernels` keeps its library handles and caches.
  static std::shared_ptr<void>& back_end(Context& ctx) { return ctx.back_end_; }
  /// The context's one object of this type, made on first use.
  template <class Cache>
  static Cache& cache(Context& ctx) {
    std::shared_ptr<void>& slot = ctx.caches_[typeid(Cache)];
    if (!slot) slot = std::make_shared<Cache>();
    return *static_cast<Cache*>(slot.get());
  }
  static Profile*& profile(Context& ctx) { return ctx.profile_; }
};

}  // namespace asr
