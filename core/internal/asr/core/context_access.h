#pragma once

#include <memory>

#include "asr/core/context.h"

namespace asr {

/// The parts of a context that are not public.
struct ContextAccess {
  static Pool& pool(Context& ctx) { return *ctx.pool_; }
  /// Where `kernels` keeps its library handles and caches.
  static std::shared_ptr<void>& back_end(Context& ctx) { return ctx.back_end_; }
  static WeightCache*& weight_cache(Context& ctx) { return ctx.weight_cache_; }
  static Profile*& profile(Context& ctx) { return ctx.profile_; }
};

}  // namespace asr
