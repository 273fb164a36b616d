#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "asr/core/tensor.h"

namespace asr {

/// Collective operations among the replicas of a data-parallel job. All replicas make the same calls in the
/// same order, with tensors of the same sizes. A call throws if another replica fails or the timeout passes.
class Communicator {
 public:
  Communicator(int rank, int size) : rank_(rank), size_(size) {}
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  int rank() const { return rank_; }
  int size() const { return size_; }
  /// True for rank 0, the leader, which writes the run's files and reports its progress.
  bool is_leader() const { return rank_ == 0; }
  /// The name of the transport, for messages, such as "NCCL".
  virtual std::string_view transport() const = 0;

  /// Returns the bytes that every replica passed, in rank order.
  virtual std::vector<std::string> all_gather(std::string_view own) = 0;
  /// Starts to sum the f32 `values` over all replicas, in place, after the device's queued work. The result
  /// is bitwise identical on every replica. Nothing may use `values` until `wait_all_reduces` returns.
  virtual void all_reduce_async(const Tensor& values) = 0;
  virtual void wait_all_reduces() = 0;
  /// A replica calls `open` before any other function, and `close` last if it has succeeded.
  virtual void open() {}
  virtual void close() { barrier(); }

  void barrier() { all_gather({}); }
  /// Returns the bytes that rank 0 passed.
  std::string broadcast(std::string_view own) { return all_gather(is_leader() ? own : "").front(); }

  template <class Value>
    requires std::is_trivially_copyable_v<Value>
  std::vector<Value> all_gather_values(const Value& own) {
    std::vector<Value> values;
    for (const std::string& bytes : all_gather({reinterpret_cast<const char*>(&own), sizeof own}))
      std::memcpy(&values.emplace_back(), bytes.data(), std::min(bytes.size(), sizeof own));
    return values;
  }

 private:
  int rank_;
  int size_;
};

/// The communicator of a job with one replica.
class SingleProcess final : public Communicator {
 public:
  SingleProcess() : Communicator(0, 1) {}

  std::string_view transport() const override { return "nothing"; }
  std::vector<std::string> all_gather(std::string_view own) override { return {std::string(own)}; }
  void all_reduce_async(const Tensor& /*values*/) override {}
  void wait_all_reduces() override {}
};

}  // namespace asr
