#include "asr/train/train.h"

#include "asr/core/check.h"
#include "asr/train/option_rules.h"
#include "asr/train/trainer.h"
#include "distributed/devices.h"
#include "logs/logging_observer.h"

namespace asr {
namespace {

// The observer of a replica other than rank 0. If the replica is the only one in its process, the user's
// observer in that process is told when training starts.
class FollowerObserver final : public TrainingObserver {
 public:
  FollowerObserver(TrainingObserver& user, bool has_own_process)
      : user_(user), has_own_process_(has_own_process) {}

  void started() override {
    if (has_own_process_) user_.started();
  }

 private:
  TrainingObserver& user_;
  bool has_own_process_;
};

}  // namespace

TrainingResult train(const TrainingOptions& options, const std::filesystem::path& run_directory,
                     TrainingObserver& observer, const JobOptions& job, const std::stop_token& stop) {
  validate(options);
  require(job.towers.value_or(1) > 0, for_setting("towers"), "the number of towers must be at least 1");
  require(job.tower_timeout > 0, for_setting("tower_timeout"), "the tower timeout must be positive");
  const auto should_stop = [&] { return stop.stop_requested(); };
  TrainingResult result{.is_leader = false};
  run_on_devices(job, observer, [&](Context& ctx, Communicator& peers) {
    observer.run_replica(ctx, peers.rank(), [&] {
      if (!peers.is_leader()) {
        FollowerObserver follower(observer, process_count(job) > 1);
        train_replica(ctx, peers, options, run_directory, follower, should_stop);
        return;
      }
      LoggingObserver logging(observer, run_directory,
                              job.tensorboard.value_or(run_directory / "tensorboard"));
      result = train_replica(ctx, peers, options, run_directory, logging, should_stop);
      result.device = ctx.device();
      result.memory = ctx.pool_stats();
    });
  });
  return result;
}

}  // namespace asr
