#pragma once

// Training and fine-tuning of speech recognition models, on one device or with data parallelism.
//
//   asr::TrainingOptions options{.train = {"train.csv"}, .dev = {"dev.csv"}, .epochs = 10};
//   asr::TrainingObserver silent;
//   const asr::TrainingResult result = asr::train(options, "runs/first", silent);

#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>

#include "asr/core/context.h"
#include "asr/core/error.h"
#include "asr/importers/download.h"
#include "asr/train/options.h"

namespace asr {

/// The validation scores of one manifest.
struct SetMetrics {
  std::string name;
  bool watched = false;  ///< True for a manifest in `watch`, which does not count towards the dev scores.
  double loss = 0;
  double wer = 0;
};

/// One line of metrics.jsonl. Losses are means per utterance. Without a dev set, the dev scores are NaN.
struct EpochMetrics {
  Index epoch = 0;  ///< Counts from 1. Epoch 0 is the model that fine-tuning starts from.
  Index step = 0;
  double train_loss = 0;
  double dev_loss = 0;
  double dev_wer = 0;
  double seconds = 0;            ///< The epoch's training time, without validation.
  std::vector<SetMetrics> sets;  ///< Scores of each manifest. Empty if a single dev manifest is all there is.
};

/// The state of a run after one training step.
struct StepReport {
  Index epoch = 0;
  Index batch = 0;    ///< Batches finished in this epoch.
  Index batches = 0;  ///< Batches in this epoch.
  double loss = 0;    ///< Mean loss per utterance in this epoch so far.
  double audio_seconds_per_second = 0;
  double data_wait = 0;  ///< The fraction of this epoch's time that was spent waiting for the data loader.
  double seconds_left = 0;
  Index step = 0;
  double step_loss = 0;  ///< Mean loss per utterance in this step's batch.
  double learning_rate = 0;
  double step_seconds = 0;
  double step_audio_seconds = 0;  ///< Seconds of audio in this step's batch, over all replicas.
  PoolStats memory;               ///< Tensor memory of the reporting replica.
};

/// Receives a run's progress. This base class ignores it. Unless stated otherwise, only rank 0 calls a
/// function, from the thread that trains that replica. An exception from a function ends the run.
class TrainingObserver {
 public:
  virtual ~TrainingObserver() = default;

  /// A line for the user, such as the device in use or the reason why a row is skipped.
  virtual void note(std::string_view /*message*/) {}
  /// Returns the callbacks that follow the download of an initial model from the Hugging Face hub.
  virtual DownloadObserver download_progress() { return {}; }
  /// Called between the slow steps that prepare the data. Nothing needs saving yet, so an override may throw
  /// to end the run early.
  virtual void preparing() {}
  /// All checks have passed, and training is about to begin. Every process of a job calls it once.
  virtual void started() {}
  virtual void stepped(const StepReport& /*report*/) {}
  /// The model that fine-tuning starts from has been validated.
  virtual void scored_start(const EpochMetrics& /*metrics*/) {}
  /// An epoch has been validated and saved. `best` is true if it is the best epoch so far.
  virtual void validated(const EpochMetrics& /*metrics*/, bool /*best*/) {}

  /// Every replica calls this on its own thread, before it reads or writes any file. An override must call
  /// `work`, which does all of the replica's training, and can wrap it in a profiler, for example.
  virtual void run_replica(Context& /*ctx*/, int /*rank*/, const std::function<void()>& work) { work(); }
  /// Reports an error that cannot be thrown, because a replica hangs or other processes must be stopped. Any
  /// thread may call it. With a launcher, all the job's processes then exit with status 1. Without one,
  /// `train` throws the error if the replica ever returns.
  virtual void aborting(const Error& /*error*/) {}
};

/// Connects the processes that mpirun or Slurm has started.
struct Launcher;
/// Returns the MPI launcher. Only a program that calls this function needs to link MPI.
const Launcher* mpi_launcher();
/// Returns the number of processes that mpirun or Slurm has started, from the environment; 1 without them.
int launched_processes();

/// Where a run computes and logs. With several replicas of the model ("towers"), training is data parallel.
struct JobOptions {
  std::vector<Device> devices;  ///< If empty, the run uses every working GPU, or the CPU if there is none.
  ContextOptions context;       ///< The replicas on one machine share its threads and its memory fraction.
  std::optional<Index> towers;  ///< Replicas in this process. The default is one for each device.
  double tower_timeout = 600;   ///< The job fails if a replica waits this many seconds for another.
  /// If this is set and several processes were launched, each runs one replica, and `towers` is ignored.
  const Launcher* launcher = nullptr;
  /// Folder for TensorBoard logs. The default is "tensorboard" in the run directory. An empty path disables
  /// them.
  std::optional<std::filesystem::path> tensorboard;
};

struct TrainingResult {
  bool is_leader = true;     ///< False in the other processes of an MPI job, where no other field is set.
  bool interrupted = false;  ///< True if the run was asked to stop. `model` and the metrics are then not set.
  std::filesystem::path model;        ///< The file of the best model.
  EpochMetrics best;                  ///< The metrics of the best model.
  std::optional<EpochMetrics> start;  ///< The metrics of the model that fine-tuning started from.
  Index skipped_dev_rows = 0;         ///< Unusable dev rows, which the metrics leave out.
  Device device;                      ///< The device of rank 0.
  PoolStats memory;                   ///< Tensor memory of rank 0, at the end of the run.
};

/// Checks the data, then trains, and writes models, checkpoints and logs to `run_directory`. If that holds a
/// run with the same settings, the run resumes. After a request on `stop`, in any process of the job, the run
/// saves a checkpoint and returns at its next training or validation batch. Throws an Error on failure.
TrainingResult train(const TrainingOptions& options, const std::filesystem::path& run_directory,
                     TrainingObserver& observer, const JobOptions& job = {},
                     const std::stop_token& stop = {});

}  // namespace asr
