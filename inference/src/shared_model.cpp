#include "asr/inference/shared_model.h"

#include "asr/core/check.h"

namespace asr {

SharedModel::SharedModel(Context& ctx, const StoredModel& stored)
    : own_(ctx), model_(ctx, stored), idle_{&ctx} {
  model_.keep_prepared_weights(ctx, WeightAccess::Users::several_contexts);
  ctx.synchronize();  // the other contexts read the weights on streams of their own
}

void SharedModel::prepare_for_streams() const {
  WeightAccess::keep_prepared(model_.parameters(), WeightAccess::Users::several_contexts,
                              [](const std::string&) { return true; });
}

SharedModel::Lease SharedModel::lease() const {
  std::unique_lock lock(mutex_);
  if (own_.options().pool == PoolPolicy::preallocate) returned_.wait(lock, [this] { return !idle_.empty(); });
  if (idle_.empty()) idle_.push_back(&spares_.emplace_back(own_.device(), own_.options()));
  const auto taken = idle_.begin();
  require((*taken)->tape() == nullptr, "cannot transcribe while a tape is recording: dropout would be on");
  leased_.splice(leased_.end(), idle_, taken);
  lock.unlock();
  return {*taken, [this, taken](const Context* ctx) {
            const std::scoped_lock again(mutex_);
            idle_.splice(ctx == &own_ ? idle_.begin() : idle_.end(), leased_, taken);
            returned_.notify_all();
          }};
}

}  // namespace asr
