#pragma once

#include <map>
#include <mutex>
#include <utility>

#include "asr/core/context_access.h"
#include "asr/core/function_ref.h"
#include "asr/core/tensor.h"

namespace asr {

/// Weights in the form that forward kernels multiply by. A search or a stream calls the same layers hundreds
/// of times on a few rows, and would otherwise spend most of its time making that form again. Contexts of one
/// device and precision may share a cache, from any threads.
class WeightCache {
 public:
  /// While it lives, the context uses this cache, and its weights are promised not to change or move. A null
  /// cache withdraws the promise.
  class Use {
   public:
    Use(Context& ctx, WeightCache* cache)
        : slot_(ContextAccess::weight_cache(ctx)), outer_(std::exchange(slot_, cache)) {}
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() { slot_ = outer_; }

   private:
    WeightCache*& slot_;
    WeightCache* outer_;
  };

  /// Or null.
  static WeightCache* in_use(Context& ctx) { return ContextAccess::weight_cache(ctx); }

  /// What `prepare` makes of the `count` weights at this address.
  static Tensor find(Context& ctx, const float* weights, Index count, FunctionRef<Tensor()> prepare) {
    WeightCache* cache = in_use(ctx);
    if (cache == nullptr) return prepare();
    const std::scoped_lock lock(cache->mutex_);
    Tensor& prepared = cache->prepared_[{weights, count}];
    if (!prepared.defined()) {
      prepared = prepare();
      if (cache->is_shared_) ctx.synchronize();  // another context has another stream
    }
    return prepared;
  }

  WeightCache() = default;
  static WeightCache shared() { return WeightCache(true); }

 private:
  explicit WeightCache(bool is_shared) : is_shared_(is_shared) {}

  bool is_shared_ = false;
  std::mutex mutex_;
  std::map<std::pair<const float*, Index>, Tensor> prepared_;
};

}  // namespace asr
