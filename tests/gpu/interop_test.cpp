// The C API's losses, called by a program that has its own GPUs and CUDA streams.

#include <future>

#include "asr/asr.h"
#include "asr/core/cuda_runtime.h"
#include "asr/core/interop.h"
#include "asr/core/tensor.h"
#include "asr/kernels/back_end.h"
#include "asr/kernels/no_cudnn.h"
#include "asr/losses/ctc.h"
#include "simulated_gpu/driver.h"
#include "support/catch.h"
#include "support/machine.h"

namespace asr::test {
namespace {

std::unique_ptr<asr_context, decltype(&asr_context_free)> context_on(const char* device) {
  const asr_options options{.device = device};
  asr_context* context = nullptr;
  REQUIRE(asr_context_create(&options, &context) == ASR_OK);
  return {context, asr_context_free};
}

// The smallest valid batch: one frame, one label and two classes.
asr_batch tiny_batch(const float* logits, float* loss) {
  static const std::int32_t one = 1;
  return {.logits = logits,
          .utterances = 1,
          .classes = 2,
          .frame_counts = &one,
          .label_counts = &one,
          .labels = &one,
          .losses = loss};
}

}  // namespace

TEST_CASE("A loss waits for the caller's stream, and leaves the current GPU as it was", "[interop]") {
  const auto devices = provide_devices();
  const auto current_gpu = [] {
    int current = -1;
    REQUIRE(cudaGetDevice(&current) == cudaSuccess);
    return current;
  };
  REQUIRE(cudaSetDevice(0) == cudaSuccess);
  auto context = context_on("cuda:1");
  CHECK(current_gpu() == 0);
  Context caller(Device::cuda(1));
  const Tensor logits = Tensor::zeros(caller, {2});  // holds NaN until the caller's stream has run
  REQUIRE(cudaSetDevice(0) == cudaSuccess);
  float loss = 0;
  asr_batch batch = tiny_batch(logits.data(), &loss);
  batch.cuda_stream = stream_of(caller);
  REQUIRE(asr_ctc_loss(context.get(), &batch) == ASR_OK);
  CHECK(std::abs(loss - std::log(2.0)) < 1e-6);
  CHECK(current_gpu() == 0);
  context.reset();
  CHECK(current_gpu() == 0);
}

TEST_CASE("Work in a caller's stream order follows that stream, which then follows it", "[interop]") {
  const auto devices = provide_devices();
  Context caller(Device::cuda());
  Context ours(Device::cuda());
  const Tensor input = Tensor::zeros(caller, {2});  // holds NaN until the caller's stream has run
  kernels::NoCudnn::of(ours).is_set = true;
  Tensor loss;
  run_in_stream_order(ours, stream_of(caller), [&] {
    loss = time_major_ctc_loss(ours, input.reshape({1, 1, 2}), Lengths(ours, {1}), std::vector<Labels>{{0}});
  });
  CHECK(std::abs(loss.to_host(caller)[0] - std::log(2.0)) < 1e-6);
}

TEST_CASE("A thread that has selected no GPU uses cuda:1 without opening cuda:0", "[interop]") {
  const auto devices = provide_devices();
  Context caller(Device::cuda(1));
  const Tensor logits = Tensor::zeros(caller, {2});
  caller.synchronize();
  const bool driver_in_use = GENERATE(true, false);
  sim::driver() = {.loaded = driver_in_use, .initialized = driver_in_use};
  const auto on_new_thread = [](const auto& call) { return std::async(std::launch::async, call).get(); };

  const asr_options options{.device = "cuda:1"};
  asr_context* context = nullptr;
  REQUIRE(on_new_thread([&] { return asr_context_create(&options, &context); }) == ASR_OK);
  float loss = 0;
  const asr_batch batch = tiny_batch(logits.data(), &loss);
  int current = -1;
  CHECK(on_new_thread([&] {
          const asr_status status = asr_ctc_loss(context, &batch);
          cudaGetDevice(&current);
          return status;
        }) == ASR_OK);
  CHECK(current == 0);
  on_new_thread([&] { asr_context_free(context); });
  CHECK(sim::driver().opened_cards == std::set{1});
}

TEST_CASE("A loss on the CPU does not initialise CUDA, even if the driver is loaded", "[interop]") {
  sim::driver() = {.loaded = GENERATE(true, false)};
  const std::array<float, 4> logits{};  // the transducer's lattice has two nodes
  float loss = 0;
  const asr_batch batch = tiny_batch(logits.data(), &loss);
  CHECK(asr_ctc_loss(context_on("cpu").get(), &batch) == ASR_OK);
  CHECK(asr_transducer_loss(context_on("cpu").get(), &batch) == ASR_OK);
  CHECK_FALSE(sim::driver().initialized);
}

TEST_CASE("A context destroys its libraries' handles on its own GPU, whichever is current", "[interop]") {
  const auto devices = provide_devices();
  auto ctx = std::make_unique<Context>(Device::cuda(1));
  kernels::start_back_end(*ctx);
  REQUIRE(cudaSetDevice(0) == cudaSuccess);
  ctx.reset();  // the simulated GPU ends the process if a handle is destroyed on another card
}

TEST_CASE("A pointer on the wrong device is refused", "[interop]") {
  const auto devices = provide_devices();
  Context caller(Device::cuda());
  const Tensor on_gpu = Tensor::zeros(caller, {4});
  std::array<float, 2> on_host{};
  float loss = 0;
  const auto refusal = [](const char* device, const asr_batch& batch) {
    CHECK(asr_transducer_loss(context_on(device).get(), &batch) == ASR_WRONG_DEVICE);
    CHECK(asr_ctc_loss(context_on(device).get(), &batch) == ASR_WRONG_DEVICE);
    return std::string(asr_last_error());
  };
  CHECK(refusal("cpu", tiny_batch(on_gpu.data(), &loss)) ==
        "logits points to the memory of cuda:0, but must be in that of cpu");
  CHECK(refusal("cuda", tiny_batch(on_host.data(), &loss)) == Mentions{"logits", "of cpu, but"});
  CHECK(refusal("cuda:1", tiny_batch(on_gpu.data(), &loss)) == Mentions{"of cuda:0, but", "cuda:1"});
  CHECK(refusal("cuda", tiny_batch(on_gpu.data(), on_gpu.data())) == Mentions{"losses"});
  asr_batch batch = tiny_batch(on_gpu.data(), &loss);
  batch.gradients = on_host.data();
  CHECK(refusal("cuda", batch) == Mentions{"gradients"});
  batch.labels = static_cast<const std::int32_t*>(on_gpu.raw());
  CHECK(refusal("cuda", batch) == Mentions{"labels"});
}

}  // namespace asr::test
