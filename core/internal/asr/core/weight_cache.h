#pragma once

#include <map>
#include <mutex>

#include "asr/core/context_access.h"
#include "asr/core/function_ref.h"
#include "asr/core/tensor.h"

namespace asr {

/// While one lives, its context's weights are promised not to change or move, so forward kernels keep the
/// form that they multiply by. A search calls the same layers hundreds of times on a few rows, and would
/// otherwise spend most of its time making that form again.
class WeightCache {
 public:
  explicit WeightCache(Context& ctx) : slot_(ContextAccess::weight_cache(ctx)), outer_(slot_) {
    slot_ = this;
  }
  WeightCache(const WeightCache&) = delete;
  WeightCache& operator=(const WeightCache&) = delete;
  ~WeightCache() { slot_ = outer_; }

  /// What `prepare` makes of the `count` weights at this address. Thread-safe.
  static Tensor find(Context& ctx, const float* weights, Index count, FunctionRef<Tensor()> prepare) {
    WeightCache* cache = ContextAccess::weight_cache(ctx);
    if (cache == nullptr) return prepare();
    const std::scoped_lock lock(cache->mutex_);
    Tensor& prepared = cache->prepared_[{weights, count}];
    if (!prepared.defined()) prepared = prepare();
    return prepared;
  }

 private:
  WeightCache*& slot_;
  WeightCache* outer_;
  std::mutex mutex_;
  std::map<std::pair<const float*, Index>, Tensor> prepared_;
};

}  // namespace asr
