// Checks that the simulated GPU catches deliberately planted bugs.

#include "asr/selftest/catalog.h"
#include "gpu/card.h"
#include "support/catch.h"
#include "support/machine.h"
#include "support/process.h"

namespace asr::test {
namespace {

Outcome trial(const std::string& name, const std::string& state) {
  return Program({name, state}, "", -1, ASR_PLANTED_FAULTS).wait();
}

}  // namespace

TEST_CASE("Each planted GPU bug is caught, and the same code passes without it", "[planted-faults]") {
  const auto lean = allow_tiny_memory_limits();  // one trial gives an LSTM a workspace of 256 bytes
#ifdef __SANITIZE_ADDRESS__
  // AddressSanitizer catches it before the simulator does
  const std::string near_overrun = "use-after-poison";
#else
  const std::string near_overrun = "overrun";
#endif
  const std::vector<std::pair<std::string, std::string>> faults{
      {"overrun", near_overrun},
      {"overrun-to-next-page", "overrun"},
      {"shared-overrun", near_overrun},
      {"missing-barrier", "a wrong result"},
      {"divergent-barrier", "divergent barrier"},
      {"illegal-grid", "illegal grid"},
      {"missing-stream-wait", "a wrong result"},
      {"host-pointer", "a host pointer was given to a kernel"},
      {"host-access", "the host touched device memory"},
      {"freed-block", "a wrong result"},
      {"swapped-operands", "a wrong result"},
      {"divergent-mma", "divergent barrier"},
      {"misaligned-row", "ldmatrix: a row is misaligned"},
      {"row-outside", "ldmatrix: a row is outside"},
      {"bank-conflict", "a bank conflict"},
      {"misaligned-source", "the source is misaligned"},
      {"misaligned-target", "the target is misaligned"},
      {"target-outside", "the target is outside"},
      {"long-source", "the source is longer"},
      {"early-read", "a wrong result"},
      {"early-reuse", "a wrong result"},
      {"missing-zeros", "a wrong result"},
      {"pending-copy", "copies pending"},
      {"old-code", "need code for compute capability 8.0"},
      {"shared-memory-unasked", "without asking"},
      {"shared-memory-beyond-card", "could not give a kernel more shared memory"},
      {"narrow-sums", "sum a bf16 result in bf16"},

      {"backward-out-of-order", "ran before cudnnRNNBackwardData_v8"}};
  for (const auto& [name, message] : faults) {
    CAPTURE(name);
    const Outcome healthy = trial(name, "healthy");
    INFO(healthy.err);
    CHECK(healthy.status == 0);
    const Outcome faulty = trial(name, "faulty");
    CHECK(faulty.err == Mentions{message});
    CHECK(faulty.status != 0);
  }
}

TEST_CASE("A missing barrier that one thread order hides is caught in the reverse order",
          "[planted-faults]") {
  CHECK(trial("lucky-barrier", "faulty").status == 0);
  const Variable card("ASR_SIMULATED_GPU", "reverse=1");
  CHECK(trial("lucky-barrier", "healthy").status == 0);
  CHECK(trial("lucky-barrier", "faulty").err == Mentions{"a wrong result"});
}

TEST_CASE("Swapped LSTM gates fail both the LSTM's test case and the self-test", "[planted-faults]") {
  for (const long swapped : {0, 1}) {
    const FittedCard card({.swap_gates = swapped});
    Context ctx(Device::cuda(), strict(Precision::bf16));
    CHECK(check(ctx, selftest::lstm({{4, 2}, 3, {5}}), 1).starts_with("output 0") == (swapped == 1));
  }
  const Variable card("ASR_SIMULATED_GPU", "swap_gates=1");
  const Outcome outcome = run_asr({"doctor", "--self-test", "--device", "cuda", "--group", "conv1d",
                                   "--group", "lstm", "--group", "sgd"});
  CHECK(outcome.status == 1);
  CHECK(outcome.out == Mentions{"FAULT lstm", "\n      conv1d", "\n      sgd"});
}

}  // namespace asr::test
