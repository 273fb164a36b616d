#pragma once

#include <memory>

#include "asr/core/context.h"

namespace asr {

/// Gives the libraries access to the parts of a Context that are not in its public interface.
struct ContextAccess {
  static Pool& pool(Context& ctx) { return *ctx.pool_; }
  /// Returns the slot in which the kernels library keeps its library handles and caches.
  static std::shared_ptr<void>& back_end(Context& ctx) { return ctx.back_end_; }
  /// Returns the context's single instance of the type Cache, which is created on first use.
  template <class Cache>
  static Cache& cache(Context& ctx) {
    std::shared_ptr<void>& slot = ctx.caches_[typeid(Cache)];
    if (!slot) slot = std::make_shared<Cache>();
    return *static_cast<Cache*>(slot.get());
  }
  static Profile*& profile(Context& ctx) { return ctx.profile_; }
};

}  // namespace asr
