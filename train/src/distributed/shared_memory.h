#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "asr/train/communicator.h"
#include "distributed/failure_monitor.h"

namespace asr {

/// Connects the threads of one process, for tensors in host memory. The replicas that finish their backward
/// pass first do the all-reduce arithmetic, while the slower ones continue.
class SharedMemoryCommunicator final : public Communicator {
  struct Collective;

 public:
  /// The state that all replicas share: the collectives that not all of them have joined, by sequence number.
  class Hub {
    friend class SharedMemoryCommunicator;
    std::mutex mutex_;
    std::map<Index, std::shared_ptr<Collective>> collectives_;
  };

  SharedMemoryCommunicator(Hub& hub, FailureMonitor& monitor, int rank, int size)
      : Communicator(rank, size), hub_(hub), monitor_(monitor) {}

  std::string_view transport() const override { return "shared memory"; }
  std::vector<std::string> all_gather(std::string_view own) override;
  void all_reduce_async(const Tensor& values) override;
  void wait_all_reduces() override;

 private:
  std::shared_ptr<Collective> arrive(std::string_view bytes, const Tensor& values);
  void wait_for_all(const Collective& collective);

  Hub& hub_;
  FailureMonitor& monitor_;
  Index calls_ = 0;
  std::vector<std::shared_ptr<Collective>> sums_;
};

}  // namespace asr
