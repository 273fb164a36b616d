#pragma once

// How the ranks of a simulated NCCL communicator reach each other, as threads or as processes: through an
// anonymous shared file, which disappears when they exit.

#include <cstdint>
#include <span>
#include <string>

namespace asr::sim {

/// One rank's connection to the other ranks of a communicator.
class Clique {
 public:
  /// A collective call. Every rank must make the same calls in the same order.
  struct Call {
    enum class Kind : std::uint8_t { all_reduce, finalize };

    Kind kind;
    std::size_t count;

    bool operator==(const Call&) const = default;
  };

  enum class Rendezvous : std::uint8_t { incomplete, complete, shared_card };

  /// Creates the shared file. Returns an address that any process of this user can join, while this process
  /// lives.
  static std::string create();

  Clique(const std::string& address, int rank, int size);
  Clique(const Clique&) = delete;
  Clique& operator=(const Clique&) = delete;
  ~Clique();

  Rendezvous rendezvous() const;

  /// Submits this rank's next call. Returns true once every rank has submitted it, and `values` then holds
  /// the all-reduced sums. Aborts if the ranks' calls differ.
  bool attempt(Call call, std::span<float> values);

 private:
  struct SharedState;

  std::int64_t slot_of(int rank) const;

  int rank_;
  int size_;
  int file_;
  SharedState* shared_;
  std::uint64_t finished_ = 0;  // the number of completed calls
};

}  // namespace asr::sim
