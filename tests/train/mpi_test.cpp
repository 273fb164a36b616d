// Data-parallel training under mpirun, on the device under test.

#include <csignal>

#include "support/catch.h"
#include "support/machine.h"
#include "support/ranks.h"
#include "support/tones.h"

namespace asr::test {
namespace {

constexpr int endless = 1'000'000;

std::string medium() { return tested_device() == Device::cpu() ? "joined by MPI" : "joined by NCCL"; }

// Reads a rank's process ID from the line "rank 1 (host, process 4242): ...".
pid_t process_of(int rank, const Program& job) {
  const std::string errors = job.errors();
  const std::size_t line = errors.find("rank " + std::to_string(rank) + " (");
  REQUIRE(line != std::string::npos);
  const pid_t process = std::stoi(errors.substr(errors.find("process ", line) + 8));
  REQUIRE(process > 1);
  return process;
}

std::size_t count_of(const std::string& part, const std::string& text) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

}  // namespace

TEST_CASE("Two MPI ranks give the losses of a single replica, over shared memory or TCP", "[mpi]") {
  const auto devices = provide_devices();
  for (const auto& [network, transport] :
       {std::pair{"tones-network.toml", "vader"}, {"tones-transducer.toml", "tcp"}}) {
    CAPTURE(network);
    const OneBatchProject project(network);
    const Outcome outcome =
        launch({project.command("run", 20), project.command("unseen", 20)}, transport).wait();
    REQUIRE(outcome.err == Mentions{"2 towers, " + medium(), "epoch 20 "});
    CHECK(outcome.status == 0);
    CHECK(largest_difference(project.log_losses("run"), project.reference_log_losses()) < 1e-4);
    CHECK(count_of("drifted", outcome.err) == 0);
    CHECK(count_of("epoch 20 ", outcome.err) == 1);
    CHECK(count_of("dev WER", outcome.out) == 1);
    CHECK_FALSE(std::filesystem::exists(project.folder / "unseen"));
  }
}

TEST_CASE("On the CPU, three MPI ranks and three threads give bitwise identical weights", "[mpi]") {
  const OneBatchProject project;
  REQUIRE(launch(std::vector(3, project.command("ranks", 5, "cpu"))).wait().status == 0);
  REQUIRE(run_asr(project.command("threads", 5, "cpu") + Arguments{"--towers", "3"}).status == 0);
  CHECK(read_file(project.folder / "ranks/last.safetensors") ==
        read_file(project.folder / "threads/last.safetensors"));
}

TEST_CASE("A rank that is killed or stopped ends the job, is named, and loses no checkpoint",
          "[mpi][timeouts]") {
  const auto devices = provide_devices();
  const OneBatchProject project;
  for (const auto& [rank, signal] : {std::pair{1, SIGKILL}, {1, SIGSTOP}, {0, SIGSTOP}}) {
    CAPTURE(rank, signal);
    const std::string out = std::to_string(rank) + "-" + std::to_string(signal);
    const Arguments command = project.command(out, endless) + Arguments{"--tower-timeout", "5"};
    Program job = launch({command, command, command});
    REQUIRE(job.wait_for_message("epoch 2 "));
    const pid_t process = process_of(rank, job);
    kill(process, signal);

    const Outcome outcome = job.wait();
    CHECK(outcome.status != 0);
    if (signal == SIGKILL) {
      CHECK(outcome.err == Mentions{"process rank 1 ", "signal 9"});
    } else {
      CHECK(outcome.err == Mentions{"asr: rank " + std::to_string(rank) + " (",
                                    "process " + std::to_string(process) + ") did not answer within 5 s"});
      CHECK(count_of("asr: ", outcome.err) == 1);
    }
    CHECK(project.resume(out) == Mentions{"resuming in epoch"});
  }
}

TEST_CASE("A signal to one rank makes all stop at a checkpoint", "[mpi]") {
  const auto devices = provide_devices();
  const OneBatchProject project;
  Program job = launch({project.command("run", endless), project.command("run", endless)});
  REQUIRE(job.wait_for_message("epoch 2 "));
  kill(process_of(1, job), SIGUSR1);
  const Outcome outcome = job.wait();
  CHECK(outcome.status == 1);
  CHECK(outcome.err == Mentions{"interrupted; the same command resumes"});
  CHECK(project.resume("run") == Mentions{"resuming in epoch"});
}

TEST_CASE("A NaN loss on one rank makes all ranks skip the step", "[mpi]") {
  const auto devices = provide_devices();
  const OneBatchProject project;
  std::string network = read_file(project.folder / "network.toml");
  project.folder.write("network.toml", network.insert(network.find("bands"), "normalization = 'none'\n"));
  std::vector<float> samples = speak("abc abc abc abc");
  project.folder.write("train/3.wav", wav_bytes(samples));
  const Arguments command = project.command("run", 9) + Arguments{"--batch-size", "4"};
  REQUIRE(run_asr(command + Arguments{"--max-steps", "3", "--towers", "1"}).status == 0);

  samples[5000] = 1e30F;
  project.folder.write("train/3.wav", wav_bytes(samples));
  const Arguments second_epoch = command + Arguments{"--max-steps", "6"};
  const Outcome skipping = launch({second_epoch, second_epoch}).wait();
  CHECK(skipping.err ==
        Mentions{"resuming in epoch 2", "skipping step", "train.csv:5", "3.wav: loss", "nan"});
  CHECK(count_of("skipping step", skipping.err) == 1);
  CHECK(count_of("drifted", skipping.err) == 0);
  CHECK(skipping.status == 0);
  CHECK(run_asr(command + Arguments{"--max-steps", "7", "--towers", "1"}).err ==
        Mentions{"resuming in epoch 3, at step 6", "dev WER"});
}

TEST_CASE("A rank that is short of memory splits the batch, or else ends the job", "[mpi]") {
  const auto devices = provide_devices();
  const OneBatchProject project;
  const auto lean = allow_tiny_memory_limits();
  const auto with_limit = [&](const std::string& limit, int epochs) {
    const Arguments command = project.command("run", epochs);
    return launch({command, command + Arguments{"--memory-limit", limit}}).wait();
  };
  CHECK(with_limit("300K", 20).err == Mentions{"memory is short on rank 1: training", "epoch 20 "});
  CHECK(largest_difference(project.log_losses("run"), project.reference_log_losses()) < 1e-4);

  const Outcome fatal = with_limit("100K", 30);
  CHECK(fatal.err == Mentions{"asr: rank 1 (", "does not fit even alone", "(--max-seconds)"});
  CHECK(fatal.status == 1);
  CHECK(project.resume("run") == Mentions{"resuming in epoch 21"});
}

TEST_CASE("Ranks with different settings or data are refused before the first step", "[mpi]") {
  const auto devices = provide_devices();
  const OneBatchProject project;
  const Arguments command = project.command("run", 2);
  const auto refusal = [&](const Arguments& first, const Arguments& second) {
    const Outcome outcome = launch({command + first, command + second}).wait();
    CHECK(outcome.status != 0);
    return outcome.err;
  };
  CHECK(refusal({}, {"--train", project.folder / "dev.csv"}) == Mentions{"rank 1 differs", "copy of"});
  CHECK(refusal({}, {"--seed", "2"}) == Mentions{"rank 1 differs from rank 0 in its settings"});
  CHECK(refusal({"--towers", "3"}, {"--towers", "3"}) == Mentions{"2 ranks", "leave out --towers"});
  const Arguments absent{"--dev", project.folder / "absent.csv"};
  CHECK(count_of("absent.csv", refusal(absent, absent)) == 1);
  CHECK_FALSE(std::filesystem::exists(project.folder / "run/checkpoint.safetensors"));
}

TEST_CASE("Slurm tasks that MPI has not connected fail, instead of each training separately", "[mpi]") {
  const OneBatchProject project;
  const Variable tasks("SLURM_STEP_NUM_TASKS", "2");
  const Variable isolated("OMPI_MCA_ess_singleton_isolated", "1");
  const Variable transport("OMPI_MCA_btl", "self");
  const Variable leaks("LSAN_OPTIONS", "detect_leaks=0");
  const Outcome outcome = run_asr(project.command("run", 1));
  CHECK(outcome.err == Mentions{"has started 2 processes", "joins 1", "srun --mpi=pmix"});
  CHECK(outcome.status == 1);
}

}  // namespace asr::test
