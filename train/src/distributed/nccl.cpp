#include <nccl.h>

#include <algorithm>
#include <map>

#include "asr/core/check.h"
#include "asr/core/cuda_resources.h"
#include "asr/kernels/shared_library.h"
#include "distributed/replica_thread.h"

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

// The NCCL communicator is non-blocking, and the host polls for every result, so a dead peer cannot hang
// these calls. Freeing memory or loading a kernel may still block on an all-reduce; the watchdog detects
// that.
class NcclCommunicator final : public Communicator {
 public:
  NcclCommunicator(Context& ctx, Communicator& host, FailureMonitor& monitor, bool shares_process)
      : Communicator(host.rank(), host.size()),
        ctx_(ctx),
        host_(host),
        monitor_(monitor),
        shares_process_(shares_process) {}

  void open() override {
    monitor_.spin_while_waiting();
    require_distinct_gpus();
    select();
    stream_ = cuda::make_stream();
    computed_ = cuda::make_event();

    ncclUniqueId id{};
    if (is_leader()) check(nccl().ncclGetUniqueId(&id), "open a port for the other ranks");
    id = host_.all_gather_values(id).front();
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    ncclComm_t made = nullptr;
    const ncclResult_t status = nccl().ncclCommInitRankConfig(&made, size(), id, rank(), &config);
    comm_.reset(made);
    settle(status, "connect the GPUs");
    check_link();
  }

  std::string_view transport() const override { return "NCCL"; }
  std::vector<std::string> all_gather(std::string_view own) override { return host_.all_gather(own); }

  void all_reduce_async(const Tensor& values) override { start_all_reduce(values, values); }

  void wait_all_reduces() override {
    monitor_.wait_until([&] {
      const cudaError_t status = cudaStreamQuery(stream_.get());
      if (status == cudaErrorNotReady) {
        cudaGetLastError();
      } else {
        require_cuda(status, "finish the GPU's work");
      }
      check(state(), "finish a sum");  // An aborted NCCL kernel also leaves the stream empty.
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

  // Allocating or freeing memory on one GPU can wait for another GPU's kernels, while holding a process-wide
  // lock. If such a kernel is an all-reduce that some thread has not launched yet, the process deadlocks. So
  // the threads of a process launch each all-reduce together, between two barriers.
  void start_all_reduce(const Tensor& from, const Tensor& to) {
    if (shares_process_) host_.barrier();
    select();
    require_cuda(cudaEventRecord(computed_.get(), stream_of(ctx_)), "mark the GPU's work");
    require_cuda(cudaStreamWaitEvent(stream_.get(), computed_.get(), 0), "order a sum");
    summing_.insert(summing_.end(), {from, to});
    settle(nccl().ncclAllReduce(from.data(), to.data(), from.elements(), ncclFloat32, ncclSum, comm_.get(),
                                stream_.get()),
           "start a sum");
    monitor_.set_progress(rank(), ++launched_);
    if (shares_process_) host_.barrier();
  }

  // Detects a link that cannot carry data, before training starts. The all-reduce is out of place, because
  // NCCL skips an in-place one over a single rank.
  void check_link() {
    const Tensor count = Tensor::zeros(ctx_, {1});
    start_all_reduce(Tensor::from_host(ctx_, {1}, std::vector<float>{1}), count);
    wait_all_reduces();
    const float found = count.to_host(ctx_)[0];
    require(found == static_cast<float>(size()), ErrorKind::device,
            "NCCL's first sum gave {}, not {}; set NCCL_DEBUG=INFO to see its transports", found, size());
  }

  // Each process numbers its visible GPUs from 0, so only their UUIDs can be compared.
  void require_distinct_gpus() const {
    cudaDeviceProp card{};
    require_cuda(cudaGetDeviceProperties(&card, ctx_.device().index), "read the GPU's properties");
    std::map<std::string, int> users;
    int rank = 0;
    for (const std::string& uuid : host_.all_gather({card.uuid.bytes, sizeof card.uuid.bytes})) {
      const auto [user, first] = users.emplace(uuid, rank);
      require(first, {ErrorKind::device, "device"},
              "{} and {} would share a GPU; start one rank for each GPU, or train on the CPU",
              monitor_.name_of(user->second), monitor_.name_of(rank));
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
    if (status == ncclRemoteError || status == ncclSystemError) throw PeerUnreachable(message);
    throw Error(ErrorKind::device, message);
  }

  // Waits until a non-blocking NCCL call is no longer in progress. Only then has it queued its work.
  void settle(ncclResult_t status, std::string_view action) const {
    monitor_.wait_until([&] {
      if (status == ncclInProgress) status = state();
      check(status, action);
      return status == ncclSuccess;
    });
  }

  Context& ctx_;
  Communicator& host_;
  FailureMonitor& monitor_;
  bool shares_process_;
  std::int64_t launched_ = 0;
  std::vector<Tensor> summing_;  // Keeps tensors allocated while the communication stream uses them.
  cuda::Stream stream_;
  cuda::Event computed_;
  std::unique_ptr<ncclComm, Abort> comm_;  // Declared last, so that its kernels end before anything is freed.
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

std::unique_ptr<Communicator> make_nccl_communicator(Context& ctx, Communicator& host,
                                                     FailureMonitor& monitor, bool shares_process) {
  nccl();
  return std::make_unique<NcclCommunicator>(ctx, host, monitor, shares_process);
}

}  // namespace asr
