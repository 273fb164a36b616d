#include "context_pool.h"

#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/cores.h"

namespace asr {
namespace {

int context_limit(const Context& first, int requested) {
  constexpr int usual_limit = 4;
  require(requested >= 0, "max_contexts cannot be {}; give 0 for the default", requested);
  // A preallocated pool is all the memory that may be used.
  if (first.options().pool == PoolPolicy::preallocate) return 1;
  if (requested > 0) return requested;
  return first.device() == Device::cpu() ? std::max(usable_cores(), usual_limit) : usual_limit;
}

}  // namespace

void throw_if_cancelled(const std::stop_token& stop) {
  require(!stop.stop_requested(), ErrorKind::cancelled, "recognition was cancelled");
}

ContextPool::ContextPool(std::shared_ptr<Context> first, int max_contexts)
    : first_(std::move(first)), max_contexts_(context_limit(*first_, max_contexts)), idle_{first_.get()} {}

ContextPool::Lease ContextPool::lease(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  returned_.wait(lock, stop, [this] { return leased_.size() < max_contexts_; });
  throw_if_cancelled(stop);
  if (idle_.empty()) idle_.push_back(&others_.emplace_back(first_->device(), first_->options()));
  const auto taken = idle_.begin();
  require((*taken)->tape() == nullptr, "cannot transcribe while a tape is recording: dropout would be on");
  leased_.splice(leased_.end(), idle_, taken);
  lock.unlock();
  return {*taken, [this, taken](const Context* ctx) {
            const std::scoped_lock again(mutex_);
            idle_.splice(ctx == first_.get() ? idle_.begin() : idle_.end(), leased_, taken);
            returned_.notify_all();
          }};
}

}  // namespace asr
