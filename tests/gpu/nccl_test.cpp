// Multi-GPU data-parallel training: how GPUs are chosen, and how NCCL failures are handled.

#include "support/catch.h"
#include "support/machine.h"
#include "support/ranks.h"

namespace asr::test {

TEST_CASE("The simulated NCCL fails wherever the real one would hang or refuse", "[nccl]") {
  const auto devices = provide_devices();
  const auto trial = [](const std::string& fault) {
    return Program({fault}, "", -1, ASR_PLANTED_HANGS).wait();
  };
  const Outcome healthy = trial("none");
  INFO(healthy.err);
  REQUIRE(healthy.status == 0);
  const std::vector<std::pair<std::string, std::string>> faults{
      {"unequal-counts", "ncclAllReduce of 2 on rank 1"},
      {"missing-collective", "ncclCommFinalize on rank 1"},
      {"unequal-sizes", "disagree on how many"},
      {"equal-ranks", "the same rank"},
      {"shared-gpu", "NCCL has refused"},
      {"blocking-communicator", "cannot give up"},
      {"blocking-wait", "the host blocks on a collective"},
      {"call-in-progress", "while the last is in progress"},
      {"free-between-launches", "only some of this process's ranks"},
      {"other-gpu's-memory", "another card's memory"},
      {"missing-stream-wait", "a wrong result"},
      {"unfinished-collective", "a wrong result"},
      {"destroy-unfinalized", "ncclCommDestroy waits"},
      {"abort-after-destroy", "was destroyed"}};
  for (const auto& [fault, message] : faults) {
    CAPTURE(fault);
    const Outcome outcome = trial(fault);
    CHECK(outcome.err == Mentions{message});
    CHECK(outcome.status != 0);
  }
}

TEST_CASE("Training uses every visible GPU, or only those named", "[nccl]") {
  const auto devices = provide_devices();
  const OneBatchProject project;
  const auto errors = [&](const std::string& device, const Arguments& more = {}) {
    return run_asr(project.command("run", 1, device) + more).err;
  };
  CHECK(errors("cuda", {"--pool", "preallocate"}) ==
        Mentions{"4 towers, joined by NCCL (as asked)", "rank 3: cuda:3", "dev WER"});
  CHECK(errors("auto") == Mentions{"4 towers, joined by NCCL (every visible GPU)"});
  CHECK(errors("cuda:3,1") == Mentions{"2 towers", "rank 0: cuda:3", "rank 1: cuda:1"});
  CHECK(errors("cuda", {"--towers", "1"}) == Mentions{"device: cuda:0"});
  CHECK(errors("cuda", {"--towers", "5"}) == Mentions{"5 towers", "there are 4", "(--towers)"});
  CHECK(errors("cuda:1,1") == Mentions{"distinct GPUs"});
  CHECK(errors("cuda:0,4") == Mentions{"cannot use cuda:4"});
}

TEST_CASE("A broken NCCL link or a hung GPU ends the job, and training can resume", "[nccl][timeouts]") {
  const auto devices = provide_devices();
  const OneBatchProject project;
  const std::vector<std::pair<std::string, Mentions>> troubles{
      {"link_fails_at=70", {"asr: rank 1 (cuda:1): NCCL could not", "system error"}},
      {"link_hangs_at=70", {"asr: every rank answers", "within 3 s", "NCCL_DEBUG"}},
      {"kernel_hangs_at=400", {"asr: rank 1 (cuda:1) did not answer within 3 s"}}};
  for (const auto& [trouble, message] : troubles) {
    const Variable cards("ASR_SIMULATED_GPU", "count=3 troubled_card=1 " + trouble);
    const Outcome outcome = run_asr(project.command(trouble, 99) + Arguments{"--tower-timeout", "3"});
    CHECK(outcome.err == message);
    CHECK(outcome.status == 1);
    CHECK(project.resume(trouble) == Mentions{"resuming in epoch"});
  }
}

#ifdef ASR_MPIRUN
TEST_CASE("Ranks take their GPUs by local rank, and never share one", "[nccl]") {
  const auto devices = provide_devices();
  const OneBatchProject project;
  const auto errors = [&](const std::string& first, const std::string& second) {
    return launch({project.command("run", 1, first), project.command("run", 1, second)}).wait().err;
  };
  CHECK(errors("auto", "auto") == Mentions{"): cuda:0", "): cuda:1", "to use all 4 GPUs", "dev WER"});
  CHECK(errors("cuda:2", "cuda:2") == Mentions{"rank 0 (", "and rank 1 (", "would share a GPU"});
  CHECK(errors("cuda", "cpu") == Mentions{"is on cpu, but rank 0"});
}

TEST_CASE("Ranks blocked in the driver by a hung GPU exit, and blame only that GPU's rank",
          "[nccl][timeouts]") {
  const auto devices = provide_devices();
  const OneBatchProject project;
  const Variable cards("ASR_SIMULATED_GPU", "count=3 troubled_card=1 kernel_hangs_at=5");
  const Arguments command =
      project.command("run", 2) + Arguments{"--tower-timeout", "3", "--pool", "unpooled"};
  const std::string errors = launch({command, command, command}).wait().err;
  const std::size_t verdict = errors.find("asr: rank 1 (");
  REQUIRE(errors == Mentions{"asr: rank 1 (", "did not answer"});
  CHECK(errors.substr(verdict, errors.find('\n', verdict) - verdict).find("rank 2") == std::string::npos);
}
#endif

}  // namespace asr::test
