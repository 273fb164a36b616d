// Data-parallel training with replicas ("towers") that are threads of one process, on the device under test.

#include <future>

#include "asr/train/job.h"
#include "support/project.h"
#include "support/ranks.h"

namespace asr::test {
namespace {

// Forwards every call, and lets a test inspect or corrupt a replica's gradients around each all-reduce.
class Spy final : public Communicator {
 public:
  using Hook = std::function<void(Context&, int rank, const Tensor& values)>;

  Spy(Context& ctx, Communicator& peers, Hook before_sum, Hook after_sum)
      : Communicator(peers.rank(), peers.size()),
        ctx_(ctx),
        peers_(peers),
        before_sum_(std::move(before_sum)),
        after_sum_(std::move(after_sum)) {}

  std::string_view transport() const override { return peers_.transport(); }
  std::vector<std::string> all_gather(std::string_view own) override { return peers_.all_gather(own); }
  void all_reduce_async(const Tensor& values) override {
    if (before_sum_) before_sum_(ctx_, rank(), values);
    peers_.all_reduce_async(started_.emplace_back(values));
  }
  void wait_all_reduces() override {
    peers_.wait_all_reduces();
    for (const Tensor& values : std::exchange(started_, {})) {
      if (after_sum_) after_sum_(ctx_, rank(), values);
    }
  }

 private:
  Context& ctx_;
  Communicator& peers_;
  Hook before_sum_;
  Hook after_sum_;
  std::vector<Tensor> started_;
};

// Counts the steps of a replica other than rank 0.
struct Follower final : TrainingObserver {
  void stepped(const StepReport& /*report*/) override { ++steps; }

  std::atomic<int> steps = 0;
  int interrupt_at = -1;
};

// Runs a data-parallel job in which `project` observes rank 0, and `last` observes the highest rank.
struct Team {
  Team() {
    project.options = {.threads = 1, .precision = Precision::f32};
    project.config.epochs = 2;
  }

  void run_towers(int count, ReplicaBody body) const {
    std::deque<Context> contexts;
    const auto open = [&](const RankInfo&) {
      std::vector<Context*> opened(count);
      for (int rank = 0; rank < count; ++rank) {
        ContextOptions own = project.options;
        if (rank == count - 1) own.memory_limit = last_memory_limit;
        opened[rank] = &contexts.emplace_back(tested_device(rank), own);
      }
      return opened;
    };
    run_local_job(job, open, body);
  }

  void run(int count, const std::string& name = "run") {
    last.steps = 0;
    run_towers(count, [&](Context& ctx, Communicator& peers) {
      Spy spy(ctx, peers, before_sum, after_sum);
      Follower other;
      if (peers.is_leader()) {
        project.lead(ctx, spy, name);
      } else {
        Follower& own = peers.rank() == count - 1 ? last : other;
        train_replica(ctx, spy, project.config, project.folder / "unseen", own,
                      [&] { return own.steps == own.interrupt_at; });
      }
    });
  }

  std::vector<double> log_losses(int count, const std::string& name) {
    run(count, name);
    std::vector<double> losses = project.mean_losses;
    for (const EpochMetrics& epoch : project.epochs)
      losses.insert(losses.end(), {epoch.dev_loss, 1 + epoch.dev_wer});
    for (double& loss : losses) loss = std::log(loss);
    return losses;
  }

  std::shared_ptr<void> devices = provide_devices();
  Project project;
  Follower last;
  std::size_t last_memory_limit = 0;
  FailurePolicy job{.abort = [](const Error&) { std::abort(); }};
  Spy::Hook before_sum;
  Spy::Hook after_sum;
};

void overwrite_first(Context& ctx, const Tensor& values, float value) {
  values.reshape({values.elements()}).slice(0, 1).upload(ctx, &value, sizeof value);
}

}  // namespace

TEST_CASE("All-gather and all-reduce give every replica the same, correct result", "[towers]") {
  std::vector<std::vector<std::string>> gathered(3);
  std::vector<std::vector<float>> sums(3);
  constexpr int count = 20'001;
  Team().run_towers(3, [&](Context& ctx, Communicator& peers) {
    std::vector<float> values(count);
    for (int i = 0; i < count; ++i) values[i] = static_cast<float>(i * (peers.rank() + 1));
    const Tensor tensor = Tensor::from_host(ctx, {count}, values);
    peers.all_reduce_async(tensor.slice(7, count));
    gathered[peers.rank()] = peers.all_gather(std::string(peers.rank(), 'x'));
    peers.all_reduce_async(tensor.slice(0, 7));
    peers.wait_all_reduces();
    sums[peers.rank()] = tensor.to_host(ctx);
  });
  std::vector<float> expected(count);
  for (int i = 0; i < count; ++i) expected[i] = static_cast<float>(6 * i);
  for (int rank = 0; rank < 3; ++rank) {
    CHECK(gathered[rank] == std::vector<std::string>{"", "x", "xx"});
    CHECK(largest_difference(sums[rank], expected) == 0);
  }
}

TEST_CASE("Any number of replicas gives the losses of a single replica, for CTC and transducers",
          "[towers]") {
  const auto devices = provide_devices();
  for (const char* network : {"tones-network.toml", "tones-transducer.toml"}) {
    const OneBatchProject project(network);
    const std::vector<double> reference = project.reference_log_losses();
    for (const std::string towers : {"2", tested_device() == Device::cpu() ? "3" : "4"}) {
      CAPTURE(network, towers);
      const Outcome outcome = run_asr(project.command(towers, 20) + Arguments{"--towers", towers});
      REQUIRE(outcome.err == Mentions{"device: " + towers + " towers", "epoch 20 "});
      CHECK(outcome.err.find("drifted") == std::string::npos);
      CHECK(largest_difference(project.log_losses(towers), reference) < 1e-4);
    }
  }
}

TEST_CASE("Uneven shares, idle replicas and gradient accumulation do not change losses or error rates",
          "[towers]") {
  Team team;
  team.project.config.batch_size = 23;  // The last batch has only two utterances.
  team.project.config.epochs = 4;
  const std::vector<double> alone = team.log_losses(1, "alone");
  team.project.options.pool = PoolPolicy::unpooled;  // Memory is then freed while all-reduces run.
  CHECK(largest_difference(team.log_losses(3, "three"), alone) < 1e-4);
  team.project.config.micro_batches = 3;
  CHECK(largest_difference(team.log_losses(2, "in-parts"), alone) < 1e-4);
  CHECK_FALSE(std::filesystem::exists(team.project.folder / "unseen"));
}

TEST_CASE("Gradient accumulation fits a batch into less memory", "[towers]") {
  Team team;
  team.project.config.batch_size = 24;
  const auto lean = allow_tiny_memory_limits();
  team.last_memory_limit = 600'000;
  team.run(1, "whole");
  CHECK(team.project.notes == Mentions{"memory is short: training"});
  team.project.config.micro_batches = 8;
  team.run(1, "parts");
  CHECK(team.project.notes.find("memory is short") == std::string::npos);
}

TEST_CASE("A corpus of one row trains on two replicas, with word pieces", "[towers]") {
  Team team;
  team.project.config.train = team.project.config.dev = {write_tone_corpus(team.project.folder, "one", 1)};
  team.project.config.pieces = 20;
  CHECK(largest_difference(team.log_losses(2, "two"), team.log_losses(1, "alone")) < 1e-4);
}

TEST_CASE("Gradient buckets are all-reduced during the backward pass, with identical bits on each replica",
          "[towers]") {
  Team team;
  team.project.config.max_steps = 1;
  std::vector<std::size_t> live_bytes;
  team.before_sum = [&](Context& ctx, int rank, const Tensor&) {
    if (rank == 0 && ctx.tape() != nullptr) live_bytes.push_back(ctx.pool_stats().live_bytes);
  };
  std::array<std::vector<std::vector<float>>, 3> sums;
  team.after_sum = [&](Context& ctx, int rank, const Tensor& values) {
    sums.at(rank).push_back(values.to_host(ctx));
  };
  team.run(3);
  CHECK(sums[1] == sums[0]);
  CHECK(sums[2] == sums[0]);
  // The first half of the entries is from the dry run, and the second from the step. Live memory falls during
  // the backward pass, as activations are freed.
  REQUIRE(live_bytes.size() >= 6);
  CHECK(live_bytes[live_bytes.size() / 2] > live_bytes.back());
}

TEST_CASE("A replica whose weights have drifted is reported, and gets the weights of rank 0", "[towers]") {
  Team team;
  team.after_sum = [&](Context& ctx, int rank, const Tensor& values) {
    if (rank == 2 && team.last.steps == 3) overwrite_first(ctx, values, 0.5F);
  };
  team.run(3);
  const std::size_t first = team.project.notes.find("the weights of rank 2 have drifted");
  CHECK(first != std::string::npos);
  CHECK(team.project.notes.rfind("the weights of rank") == first);
}

TEST_CASE("Any replica can stop the run, which resumes on any number of replicas", "[towers]") {
  Team team;
  const std::vector<double> unbroken = team.log_losses(1, "unbroken");
  team.last.interrupt_at = 4;
  team.run(2);
  CHECK(team.project.mean_losses.size() == 4);
  team.run(3);
  CHECK(team.project.notes == Mentions{"resuming in epoch 1, at step 4"});
  team.run(1);
  CHECK(team.project.notes == Mentions{"resuming in epoch 1, at step 8"});
  CHECK(std::abs(std::log(team.project.mean_losses.back()) - unbroken[19]) < 1e-4);
}

TEST_CASE("A NaN gradient on one replica makes all skip the step, and repeated NaNs end the run",
          "[towers]") {
  Team team;
  team.project.config.max_skipped_steps = 3;
  team.before_sum = [&](Context& ctx, int rank, const Tensor& values) {
    if (rank == 1 && (team.last.steps == 2 || team.last.steps > 11))
      overwrite_first(ctx, values, std::nanf(""));
  };
  CHECK(error_of([&] { team.run(2); }) == Mentions{"diverged: 3 steps in a row"});
  CHECK(team.project.notes == Mentions{"skipping step 3: ", "gradient is not finite", "skipping step 15: "});
  CHECK(team.project.notes.find("skipping step 4: ") == std::string::npos);
  CHECK(team.project.notes.find("drifted") == std::string::npos);

  team.before_sum = {};
  team.run(2);
  CHECK(team.project.notes == Mentions{"resuming in epoch 2, at step 10"});
  CHECK(team.project.epochs.size() == 1);
}

TEST_CASE("Running out of memory between one replica's all-reduces splits the batch on all replicas",
          "[towers]") {
  Team team;
  team.project.config.batch_size = 12;
  const std::vector<double> alone = team.log_losses(1, "alone");
  int sums = 0;
  team.before_sum = [&](Context& ctx, int rank, const Tensor&) {
    if (rank == 1 && team.last.steps == 2 && ctx.tape() != nullptr && ++sums == 2)
      throw OutOfMemory("planted");
  };
  CHECK(largest_difference(team.log_losses(2, "run"), alone) < 1e-4);
  CHECK(team.project.notes == Mentions{"memory is short on rank 1: training"});

  team.project.config.epochs = 3;
  team.last_memory_limit = 100'000;
  CHECK(error_of([&] { team.run(3); }) == Mentions{"rank 2 (", "even alone"});
  team.last_memory_limit = 0;
  team.run(2);
  CHECK(team.project.notes == Mentions{"resuming in epoch 3"});
}

TEST_CASE("The job ends if all its replicas hang at once", "[towers][timeouts]") {
  Team team;
  std::promise<void> abandoned;
  team.job = {.timeout_seconds = 1, .abort = [&](const Error&) { abandoned.set_value(); }};
  const auto stall = [until = abandoned.get_future().share()](Context&, Communicator&) { until.wait(); };
  CHECK(error_of([&] { team.run_towers(2, stall); }) == Mentions{"rank 0 (", "rank 1 (", "did not answer"});
}

TEST_CASE("A replica that hangs is named in the error after the timeout", "[towers][timeouts]") {
  Team team;
  std::promise<std::string> cause;
  const std::shared_future<std::string> abandoned = cause.get_future();
  team.job = {.timeout_seconds = 3, .abort = [&](const Error& error) { cause.set_value(error.what()); }};
  team.before_sum = [&](Context&, int rank, const Tensor&) {
    if (rank == 1 && team.last.steps >= 12) abandoned.wait();
  };
  const std::string error = error_of([&] { team.run(3); });
  REQUIRE(abandoned.wait_for(std::chrono::seconds(0)) == std::future_status::ready);
  CHECK(error == abandoned.get());
  CHECK(
      abandoned.get().starts_with("rank 1 (" + to_string(tested_device(1)) + ") did not answer within 3 s"));

  team.before_sum = {};
  team.run(1);
  CHECK(team.project.notes == Mentions{"resuming in epoch 2, at step 10"});
}

}  // namespace asr::test
