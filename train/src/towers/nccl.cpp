#include <nccl.h>

#include <algorithm>
#include <map>

#include "asr/core/check.h"
#include "asr/core/cuda_resources.h"
#include "asr/kernels/shared_library.h"
#include "towers/tower.h"

namespace asr {
namespace {

struct Nccl {
  SharedLibrary library = kernels::cuda::open_nccl();

  ASR_IMPORT(ncclGetErrorString);
  ASR_IMPORT(ncclGetLastError);
  ASR_IMPORT(ncclGetUniqueId);
  ASR_IMPORT(ncclCommInitRankConfig);
  ASR_IMPORT(ncclCommGetAsyncError);
  ASR_IMPORT(ncclAllReduce);
  ASR_IMPORT(ncclCommFinalize);
  ASR_IMPORT(ncclCommDestroy);
  ASR_IMPORT(ncclCommAbort);
};

const Nccl& nccl() {
  static const Nccl table;
  return table;
}

// The communicator is non-blocking, and the host polls for every result, so that a dead peer hangs none of
// these calls. Freeing memory or loading a kernel may still wait for a sum, which the watcher then notices.
class NcclCommunicator final : public Communicator {
 public:
  NcclCommunicator(Context& ctx, Communicator& host, Inquest& inquest, bool shares_process)
      : Communicator(host.rank(), host.size()),
        ctx_(ctx),
        host_(host),
        inquest_(inquest),
        shares_process_(shares_process) {}

  void open() override {
    inquest_.spin_while_waiting();
    require_distinct_gpus();
    select();
    stream_ = cuda::make_stream();
    computed_ = cuda::make_event();

    ncclUniqueId id{};
    if (leads()) check(nccl().ncclGetUniqueId(&id), "open a port for the other ranks");
    id = host_.gather_values(id).front();
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    ncclComm_t made = nullptr;
    const ncclResult_t status = nccl().ncclCommInitRankConfig(&made, size(), id, rank(), &config);
    comm_.reset(made);
    settle(status, "connect the GPUs");
    check_link();
  }

  std::string_view medium() const override { return "NCCL"; }
  std::vector<std::string> gather(std::string_view own) override { return host_.gather(own); }

  void start_sum(const Tensor& values) override { start_all_reduce(values, values); }

  void finish_sums() override {
    inquest_.wait_until([&] {
      const cudaError_t status = cudaStreamQuery(stream_.get());
      if (status == cudaErrorNotReady) {
        cudaGetLastError();
      } else {
        require_cuda(status, "finish the GPU's work");
      }
      check(state(), "finish a sum");  // a kernel that gives up also leaves the stream empty
      return status == cudaSuccess;
    });
    summing_.clear();
  }

  void close() override {
    host_.barrier();
    select();
    settle(nccl().ncclCommFinalize(comm_.get()), "disconnect the GPUs");
    check(nccl().ncclCommDestroy(comm_.release()), "disconnect the GPUs");
    host_.barrier();
  }

 private:
  struct Abort {
    void operator()(ncclComm_t comm) const { nccl().ncclCommAbort(comm); }
  };

  void select() const { require_cuda(cudaSetDevice(ctx_.device().index), "select the GPU"); }

  // Allocating or freeing on one GPU can wait for another's kernels, under a lock of the whole process. If
  // that other kernel is a sum that some thread has yet to launch, none ever moves. So threads launch
  // together.
  void start_all_reduce(const Tensor& from, const Tensor& to) {
    if (shares_process_) host_.barrier();
    select();
    require_cuda(cudaEventRecord(computed_.get(), stream_of(ctx_)), "mark the GPU's work");
    require_cuda(cudaStreamWaitEvent(stream_.get(), computed_.get(), 0), "order a sum");
    summing_.insert(summing_.end(), {from, to});
    settle(nccl().ncclAllReduce(from.data(), to.data(), from.elements(), ncclFloat32, ncclSum, comm_.get(),
                                stream_.get()),
           "start a sum");
    inquest_.hear_progress(rank(), ++launched_);
    if (shares_process_) host_.barrier();
  }

  // Finds a link that cannot carry data before training starts. The sum is out of place, because NCCL does
  // nothing for an in-place sum over one rank.
  void check_link() {
    const Tensor count = Tensor::zeros(ctx_, {1});
    start_all_reduce(Tensor::from_host(ctx_, {1}, std::vector<float>{1}), count);
    finish_sums();
    const float found = count.to_host(ctx_)[0];
    require(found == static_cast<float>(size()),
            "NCCL's first sum gave {}, not {}; set NCCL_DEBUG=INFO to see its transports", found, size());
  }

  // Each process numbers its visible GPUs from 0, so only their UUIDs can be compared.
  void require_distinct_gpus() const {
    cudaDeviceProp card{};
    require_cuda(cudaGetDeviceProperties(&card, ctx_.device().index), "read the GPU's properties");
    std::map<std::string, int> users;
    int rank = 0;
    for (const std::string& uuid : host_.gather({card.uuid.bytes, sizeof card.uuid.bytes})) {
      const auto [user, first] = users.emplace(uuid, rank);
      require(first, "{} and {} would share a GPU; start one rank for each GPU, or give --device cpu",
              inquest_.name_of(user->second), inquest_.name_of(rank));
      ++rank;
    }
  }

  ncclResult_t state() const {
    ncclResult_t state = ncclSuccess;
    const ncclResult_t status = nccl().ncclCommGetAsyncError(comm_.get(), &state);
    return status == ncclSuccess ? state : status;
  }

  static void check(ncclResult_t status, std::string_view action) {
    if (status == ncclSuccess || status == ncclInProgress) return;
    const std::string_view detail = nccl().ncclGetLastError(nullptr);
    const std::string message =
        fmt::format("NCCL could not {}: {}{}{}", action, nccl().ncclGetErrorString(status),
                    detail.empty() ? "" : "; ", detail.substr(0, detail.find_last_not_of('\n') + 1));
    if (status == ncclRemoteError || status == ncclSystemError) throw CutOff(message);
    throw Error(message);
  }

  // Until a call has left this state, it has not even queued its work.
  void settle(ncclResult_t status, std::string_view action) const {
    inquest_.wait_until([&] {
      if (status == ncclInProgress) status = state();
      check(status, action);
      return status == ncclSuccess;
    });
  }

  Context& ctx_;
  Communicator& host_;
  Inquest& inquest_;
  bool shares_process_;
  std::int64_t launched_ = 0;
  std::vector<Tensor> summing_;  // kept from the pool while the second stream uses them
  cuda::Stream stream_;
  cuda::Event computed_;
  std::unique_ptr<ncclComm, Abort> comm_;  // last, so that its kernels end first
};

}  // namespace

std::string nccl_fault() {
  try {
    nccl();
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

std::unique_ptr<Communicator> make_nccl_communicator(Context& ctx, Communicator& host, Inquest& inquest,
                                                     bool shares_process) {
  nccl();
  return std::make_unique<NcclCommunicator>(ctx, host, inquest, shares_process);
}

}  // namespace asr
