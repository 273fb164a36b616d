// Tests `asr doctor --self-test` on simulated GPUs with planted faults.

#include "support/catch.h"
#include "support/process.h"

namespace asr::test {
namespace {

Outcome self_test_on(const std::string& card, const Arguments& options) {
  const Variable described("ASR_SIMULATED_GPU", card);
  return run_asr(Arguments{"doctor", "--self-test", "--device", "cuda"} + options);
}

std::size_t fault_count(const std::string& report) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = report.find("FAULT", at)) != std::string::npos; ++at) ++count;
  return count;
}

}  // namespace

TEST_CASE("The self-test runs only the groups that are named", "[failures]") {
  const Outcome outcome = self_test_on("", {"--group", "sgd", "--group", "relu"});
  CHECK(outcome.out == Mentions{"cuDNN", " relu ", " sgd ", "cases agree"});
  CHECK(outcome.out.find("lstm") == std::string::npos);
  CHECK(outcome.status == 0);

  const Outcome unknown = self_test_on("", {"--group", "lsmt"});
  CHECK(unknown.err == Mentions{"--group takes one of relu, ", "lstm", "not \"lsmt\""});
  CHECK(unknown.status == 2);
  CHECK(run_asr({"doctor", "--list-groups"}).out == Mentions{"relu\n", "\nlstm\n", "\nnccl\n"});
}

TEST_CASE("A sticky CUDA error or a crash in one self-test group does not fail the other groups",
          "[failures]") {
  const Arguments groups{"--group", "relu", "--group", "lstm", "--group", "sgd"};
  for (const auto& [card, cause] :
       {std::pair{"lstm_fault=1", "CUDA error 700"}, {"lstm_fault=2", "killed by signal 9"}}) {
    const Outcome outcome = self_test_on(card, groups);
    CHECK(outcome.out == Mentions{"FAULT lstm", cause, "      sgd "});
    CHECK(fault_count(outcome.out) == 1);
    CHECK(outcome.status == 1);
  }
  CHECK(self_test_on("lstm_fault=1", groups + Arguments{"--single-process"}).out ==
        Mentions{"FAULT lstm", "FAULT sgd"});
}

TEST_CASE("The self-test says once that its device cannot be opened", "[failures]") {
  const Outcome outcome = self_test_on("driver=0", {});
  CHECK(outcome.err == Mentions{"no NVIDIA driver"});
  CHECK(std::ranges::count(outcome.err, '\n') == 1);
  CHECK(outcome.status == 1);
}

TEST_CASE("The self-test copies data through NCCL as one rank, and says that all-reduce is untested",
          "[nccl]") {
  const Arguments nccl{"--group", "nccl"};
  const Outcome healthy = self_test_on("", nccl);
  CHECK(healthy.out == Mentions{"copies data as one rank", "all-reduce between GPUs is not tested"});
  CHECK(healthy.status == 0);
  CHECK(self_test_on("link_drops_at=0", nccl).out == Mentions{"FAULT nccl", "first sum gave 0, not 1"});
  CHECK(self_test_on("link_fails_at=0", nccl).out == Mentions{"FAULT nccl", "system error"});
}

}  // namespace asr::test
