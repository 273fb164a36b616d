#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>

#include "asr/core/context.h"

namespace asr {

/// Throws an `Error` of kind `cancelled` if a stop has been requested.
void throw_if_cancelled(const std::stop_token& stop);

/// A bounded set of contexts with the same device and options, so that several threads can run one model.
class ContextPool {
 public:
  /// Exclusive use of a context, until the last copy is destroyed. It must not outlive the pool.
  using Lease = std::shared_ptr<Context>;

  /// See `RecognizerOptions::max_contexts`.
  ContextPool(std::shared_ptr<Context> first, int max_contexts);

  Device device() const { return first_->device(); }
  int threads() const { return first_->threads(); }

  /// Returns an idle context, preferring the first. If none is idle it makes one, or at the limit waits for
  /// one.
  Lease lease(const std::stop_token& stop = {});

 private:
  std::shared_ptr<Context> first_;
  std::size_t max_contexts_;
  std::mutex mutex_;
  std::condition_variable_any returned_;
  std::list<Context> others_;
  std::list<Context*> idle_;
  std::list<Context*> leased_;  // list nodes move between the two, so returning a context cannot throw
};

}  // namespace asr
