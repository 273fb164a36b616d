#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "asr/core/file_lock.h"
#include "asr/models/model.h"
#include "asr/train/trainer.h"
#include "ordered_writer.h"

namespace asr {

/// Where a run stands. With the weights and moments it is all of its state: data order, augmentation and
/// dropout are functions of the seed and this position.
struct Progress {
  Index epoch = 0;  ///< Finished ones.
  Index batch = 0;  ///< Done in the current one.
  Index step = 0;   ///< Batches done in all, skipped ones too.
  Index skipped_in_a_row = 0;

  double loss_sum = 0;  ///< Over the current epoch's utterances.
  Index utterances = 0;
  double seconds = 0;

  /// Every validation. An epoch that was cut by max_steps and then continued has two.
  std::vector<EpochMetrics> history;
  /// The validation of the model that fine-tuning starts from.
  std::optional<EpochMetrics> start;
  Index first_candidate = 0;  ///< In the history, for the best model. The files of earlier ones are lost.
};

/// The one part of a run's identity that may change, with a note: decoders round differently on other
/// processors.
constexpr std::string_view audio_key = "training_audio";

/// The weights and the optimiser's moments.
std::vector<Parameter> state_of(const Model& model, const Optimizer& optimizer);

/// The files of one run, locked against any other for this object's life. Only the leading tower touches
/// them, so the others need not see the folder, and their saves do nothing.
class RunDirectory {
 public:
  /// Creates the folder if need be. A run on a GPU saves `in_background`: its weights are copied to the host
  /// anyway, so training can go on while they are written.
  RunDirectory(std::filesystem::path path, Communicator& peers, bool in_background);

  std::filesystem::path best_model() const { return path_ / "best.safetensors"; }
  std::filesystem::path last_model() const { return path_ / "last.safetensors"; }
  std::filesystem::path checkpoint() const { return path_ / "checkpoint.safetensors"; }

  /// Loads the checkpoint, if a run has made a step here. Throws if that run had another identity. Either
  /// way, every tower then has the leader's state.
  std::optional<Progress> restore(Context& ctx, const Metadata& identity, const Model& model,
                                  Optimizer& optimizer, TrainingObserver& observer) const;
  /// The weights and moments of the best epoch, if they were kept, on every tower.
  void restore_best(Context& ctx, const Model& model, Optimizer& optimizer) const;
  /// What else a checkpoint is kept as.
  struct Keeping {
    bool as_best = false;
    Index numbered = 0;  ///< So many of the latest stay, named by their steps.
  };
  void save_checkpoint(Context& ctx, Metadata metadata, const Model& model, const Optimizer& optimizer,
                       const Progress& progress, Keeping keeping) const;
  void save_model(Context& ctx, const Model& model, const std::filesystem::path& path) const;
  void save_config(const TrainingConfig& config) const;
  void save_metrics(const std::vector<EpochMetrics>& history) const;
  void save_start(const EpochMetrics& metrics) const;
  /// The end of a message, if a sound model is here.
  std::string way_to_keep_weights() const;
  /// Both throw if a save in the background has failed. The first waits for them all.
  void finish_saving() const { writer_.wait(); }
  void require_saves_sound() const { writer_.poll(); }

 private:
  std::filesystem::path best_checkpoint() const { return path_ / "checkpoint-best.safetensors"; }
  void write(std::function<void()> work) const;
  void keep_numbered(Index step, Index count) const;
  TensorFile open_checkpoint() const;
  void require_lock() const;
  /// The progress as JSON, or nothing.
  std::string load(Context& ctx, const Metadata& identity, const Model& model, Optimizer& optimizer,
                   TrainingObserver& observer) const;

  std::filesystem::path path_;
  Communicator& peers_;
  bool in_background_;
  std::optional<FileLock> lock_;
  mutable OrderedWriter writer_;  // last, so that the folder stays locked until it has ended
};

}  // namespace asr
