#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "asr/train/communicator.h"
#include "towers/inquest.h"

namespace asr {

/// Between the threads of one process, for tensors on the host. Sums are done by whichever towers have
/// finished their own work, while the slower ones go on with theirs.
class SharedMemoryCommunicator final : public Communicator {
  struct Meeting;

 public:
  /// What the towers share: the calls that some of them have made, by number.
  class Hub {
    friend class SharedMemoryCommunicator;
    std::mutex mutex_;
    std::map<Index, std::shared_ptr<Meeting>> meetings_;
  };

  SharedMemoryCommunicator(Hub& hub, Inquest& inquest, int rank, int size)
      : Communicator(rank, size), hub_(hub), inquest_(inquest) {}

  std::string_view medium() const override { return "shared memory"; }
  std::vector<std::string> gather(std::string_view own) override;
  void start_sum(const Tensor& values) override;
  void finish_sums() override;

 private:
  std::shared_ptr<Meeting> arrive(std::string_view bytes, const Tensor& values);
  void wait_for_all(const Meeting& meeting);

  Hub& hub_;
  Inquest& inquest_;
  Index calls_ = 0;
  std::vector<std::shared_ptr<Meeting>> sums_;
};

}  // namespace asr
