#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "asr/core/tensor.h"

namespace asr {

/// How a tower reaches the others of its job. All of them make the same calls in the same order, with tensors
/// of the same sizes. No call waits for ever: it throws once another tower has failed or the timeout passes.
class Communicator {
 public:
  Communicator(int rank, int size) : rank_(rank), size_(size) {}
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  int rank() const { return rank_; }
  int size() const { return size_; }
  /// The leader writes the files and the progress line.
  bool leads() const { return rank_ == 0; }
  /// "NCCL".
  virtual std::string_view medium() const = 0;

  /// Every tower's bytes, by rank.
  virtual std::vector<std::string> gather(std::string_view own) = 0;
  /// Begins to replace f32 `values`, as the work queued so far leaves them, by their sum over the towers,
  /// which is the same bits on each. Nothing may touch them until `finish_sums` returns.
  virtual void start_sum(const Tensor& values) = 0;
  virtual void finish_sums() = 0;
  /// A tower's first call, and the last if it succeeds.
  virtual void open() {}
  virtual void close() { barrier(); }

  void barrier() { gather({}); }
  std::string from_leader(std::string_view own) { return gather(leads() ? own : "").front(); }

  template <class Value>
    requires std::is_trivially_copyable_v<Value>
  std::vector<Value> gather_values(const Value& own) {
    std::vector<Value> values;
    for (const std::string& bytes : gather({reinterpret_cast<const char*>(&own), sizeof own}))
      std::memcpy(&values.emplace_back(), bytes.data(), std::min(bytes.size(), sizeof own));
    return values;
  }

 private:
  int rank_;
  int size_;
};

/// For a job of one tower.
class Alone final : public Communicator {
 public:
  Alone() : Communicator(0, 1) {}

  std::string_view medium() const override { return "nothing"; }
  std::vector<std::string> gather(std::string_view own) override { return {std::string(own)}; }
  void start_sum(const Tensor& /*values*/) override {}
  void finish_sums() override {}
};

}  // namespace asr
