#pragma once

// How the ranks of a simulated NCCL communicator reach each other, as threads or as processes: through a file
// that has no name, and so outlives none of them.

#include <cstdint>
#include <span>
#include <string>

namespace asr::sim {

/// One rank's view.
class Clique {
 public:
  /// Every rank must make equal calls, in one order.
  struct Call {
    enum class Kind : std::uint8_t { all_reduce, finalize };

    Kind kind;
    std::size_t count;

    bool operator==(const Call&) const = default;
  };

  enum class Rendezvous : std::uint8_t { incomplete, complete, shared_card };

  /// An address that any process of this user can join by, for as long as this one lives.
  static std::string create();

  Clique(const std::string& address, int rank, int size);
  Clique(const Clique&) = delete;
  Clique& operator=(const Clique&) = delete;
  ~Clique();

  Rendezvous rendezvous() const;

  /// Offers this rank's next call. True once all have offered theirs, and `values` hold the sums. Faults if
  /// their calls differ.
  bool attempt(Call call, std::span<float> values);

 private:
  struct SharedState;

  std::int64_t slot_of(int rank) const;

  int rank_;
  int size_;
  int file_;
  SharedState* shared_;
  std::uint64_t finished_ = 0;  // calls
};

}  // namespace asr::sim
