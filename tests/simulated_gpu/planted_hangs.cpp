// One all-reduce over two GPUs, with a switch for each way in which real NCCL would hang or refuse.
// Usage: asr-planted-hangs FAULT, where any other name plants none.

#include <nccl.h>

#include <array>
#include <cstdio>

#include "asr/core/cuda_resources.h"
#include "asr/core/tensor.h"
#include "asr/kernels/shared_library.h"

namespace asr {
namespace {

struct Nccl {
  SharedLibrary library = kernels::cuda::open_nccl();
  ASR_IMPORT(ncclGetUniqueId);
  ASR_IMPORT(ncclCommInitRankConfig);
  ASR_IMPORT(ncclCommGetAsyncError);
  ASR_IMPORT(ncclAllReduce);
  ASR_IMPORT(ncclCommFinalize);
  ASR_IMPORT(ncclCommDestroy);
  ASR_IMPORT(ncclCommAbort);
};

class Trial : Nccl {
 public:
  explicit Trial(std::string fault) : fault_(std::move(fault)) {}

  // Returns a description of the failure, or an empty string on success.
  std::string run() {
    if (!join()) return "NCCL has refused";
    for (const int rank : {0, 1}) launch(rank);
    if (planted("blocking-wait")) cudaStreamSynchronize(ranks_[0].stream.get());
    if (planted("missing-collective")) ncclCommFinalize(ranks_[1].comm);
    if (!planted("unfinished-collective")) {
      poll([&](Rank& rank) {
        return state_of(rank) == ncclSuccess && cudaStreamQuery(rank.stream.get()) == cudaSuccess;
      });
    }
    const std::vector<float> sums = ranks_[1].values.to_host(ranks_[1].ctx);
    if (sums != std::vector<float>{3, 3, 3}) return "a wrong result";
    leave();
    return {};
  }

 private:
  struct Rank {
    explicit Rank(int index) : ctx(Device::cuda(index)), value(static_cast<float>(index + 1)) {}

    Context ctx;
    float value;
    Tensor values = Tensor::from_host(ctx, {3}, std::vector(3, value));
    cuda::Stream stream = cuda::make_stream();
    cuda::Event filled = cuda::make_event();
    ncclComm_t comm = nullptr;
  };

  bool planted(std::string_view name) const { return fault_ == name; }

  ncclResult_t state_of(Rank& rank) const {
    cudaSetDevice(rank.ctx.device().index);
    ncclResult_t state = ncclSuccess;
    ncclCommGetAsyncError(rank.comm, &state);
    return state;
  }

  template <class Done>
  void poll(const Done& done) {
    for (int left = 2; left > 0;)
      left = static_cast<int>(!done(ranks_[0])) + static_cast<int>(!done(ranks_[1]));
  }

  void settle_both() {
    poll([&](Rank& rank) { return state_of(rank) != ncclInProgress; });
  }

  bool join() {
    ncclUniqueId id{};
    ncclGetUniqueId(&id);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = planted("blocking-communicator") ? 1 : 0;
    for (const int rank : {0, 1}) {
      cudaSetDevice(planted("shared-gpu") ? 0 : rank);
      ncclCommInitRankConfig(&ranks_[rank].comm, planted("unequal-sizes") ? 2 + rank : 2, id,
                             planted("equal-ranks") ? 0 : rank, &config);
    }
    if (planted("call-in-progress")) return true;
    settle_both();
    return state_of(ranks_[0]) == ncclSuccess;
  }

  void launch(int index) {
    Rank& rank = ranks_[index];
    if (index == 1 && planted("missing-collective")) return;
    cudaSetDevice(index);
    if (index == 1 && planted("free-between-launches")) cudaFree(nullptr);
    cudaEventRecord(rank.filled.get(), stream_of(rank.ctx));
    if (!planted("missing-stream-wait")) cudaStreamWaitEvent(rank.stream.get(), rank.filled.get(), 0);
    float* values = ranks_[planted("other-gpu's-memory") ? 0 : index].values.data();
    ncclAllReduce(values, values, planted("unequal-counts") ? 3 - index : 3, ncclFloat32, ncclSum, rank.comm,
                  rank.stream.get());
    while (state_of(rank) == ncclInProgress) {
    }
  }

  void leave() {
    if (!planted("destroy-unfinalized")) {
      for (const Rank& rank : ranks_) ncclCommFinalize(rank.comm);
    }
    settle_both();
    for (const Rank& rank : ranks_) ncclCommDestroy(rank.comm);
    if (planted("abort-after-destroy")) ncclCommAbort(ranks_[0].comm);
  }

  std::string fault_;
  std::array<Rank, 2> ranks_{Rank(0), Rank(1)};
};

}  // namespace
}  // namespace asr

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): that fails the trial too
  const std::string failure = asr::Trial(std::vector<std::string>(argv, argv + argc).at(1)).run();
  if (failure.empty()) return 0;
  std::fprintf(stderr, "simulated GPU: %s\n", failure.c_str());
  return 1;
}
