#pragma once

#include <deque>
#include <functional>
#include <future>
#include <utility>

namespace asr {

/// Runs file writes on background threads, in the order in which they were started. After a write fails, no
/// later one runs. The destructor waits for all of them.
class OrderedWriter {
 public:
  /// Blocks while four writes are pending, since each holds a copy of the weights.
  void start(std::function<void()> write) {
    constexpr std::size_t max_unwritten = 4;
    wait_until_at_most(max_unwritten - 1);
    std::shared_future<void> latest = writes_.empty() ? std::shared_future<void>() : writes_.back();
    writes_.emplace_back(
        std::async(std::launch::async, [earlier = std::move(latest), write = std::move(write)]() mutable {
          // The future outlives the write, so it must release the data and the chain of earlier futures.
          const std::function<void()> own = std::exchange(write, {});
          if (earlier.valid()) std::exchange(earlier, {}).get();
          own();
        }));
  }

  /// Waits for all writes, and rethrows the first failure.
  void wait() { wait_until_at_most(0); }
  /// Rethrows the first failure among the finished writes, without waiting.
  void poll() { wait_until_at_most(writes_.size()); }

 private:
  void wait_until_at_most(std::size_t unwritten) {
    const auto is_done = [&] {
      return writes_.front().wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    };
    for (; !writes_.empty() && (writes_.size() > unwritten || is_done()); writes_.pop_front())
      writes_.front().get();
  }

  std::deque<std::shared_future<void>> writes_;
};

}  // namespace asr
