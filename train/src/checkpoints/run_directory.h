#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "asr/core/file_lock.h"
#include "asr/data/manifest.h"
#include "asr/models/model.h"
#include "asr/models/run_files.h"
#include "asr/train/communicator.h"
#include "checkpoints/ordered_writer.h"
#include "loop/progress.h"

namespace asr {

/// Returns the tensors that a checkpoint stores: the weights that the run has not left to a base model, then
/// the optimiser's moments.
std::vector<Parameter> state_of(const Model& model, const Optimizer& optimizer);

/// Reads and writes the files of one run, and locks the folder against other runs while it exists. Only rank
/// 0 touches the files. Other ranks need not see the folder, and their saves do nothing.
class RunDirectory {
 public:
  /// Creates the folder if necessary. A run on a GPU should save `in_background`: its weights are copied to
  /// the host anyway, so training can continue while they are written.
  RunDirectory(std::filesystem::path path, Communicator& peers, bool in_background);

  std::filesystem::path best_model() const { return path_ / run_files::best_model; }
  std::filesystem::path last_model() const { return path_ / run_files::last_model; }
  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path checkpoint() const { return path_ / run_files::checkpoint; }

  /// Loads the checkpoint, if a run has made a step here, and throws if that run had another `identity`. With
  /// or without a checkpoint, every replica then has the weights and optimiser state of rank 0.
  std::optional<Progress> restore(Context& ctx, const Metadata& identity, const Model& model,
                                  Optimizer& optimizer, TrainingObserver& observer) const;
  /// Loads the best epoch's weights and optimiser state on every replica, if that checkpoint was kept.
  void restore_best(Context& ctx, const Model& model, Optimizer& optimizer) const;

  /// The copies of a checkpoint to keep, besides the file that the run resumes from.
  struct Copies {
    bool as_best = false;
    Index numbered = 0;  ///< The number of recent checkpoints to keep in files that are named by their step.
  };
  void save_checkpoint(Context& ctx, Metadata metadata, const Model& model, const Optimizer& optimizer,
                       const Progress& progress, Copies copies) const;
  /// `path` is `best_model` or `last_model`. A LoRA run writes only its adapters beside that, and removes the
  /// file itself, which `merge_adapters` makes.
  void save_model(Context& ctx, const Model& model, const Metadata& identity,
                  const std::filesystem::path& path) const;
  void merge_adapters(const std::filesystem::path& path, int threads) const;
  void save_options(const TrainingOptions& options) const;
  void save_held_out(const Manifest& dev) const;
  void save_metrics(const std::vector<EpochMetrics>& history) const;
  void save_start(const EpochMetrics& metrics) const;
  /// Waits for all background saves, and throws if one has failed.
  void finish_saving() const { writer_.wait(); }
  /// Throws if a background save has failed, without waiting.
  void check_saves() const { writer_.poll(); }

  /// Returns a clause for the end of an error's hint, which advises fine-tuning from the model in this
  /// folder. Empty if the folder has no readable model.
  std::string fine_tuning_advice() const;

 private:
  std::filesystem::path best_checkpoint() const { return path_ / run_files::best_checkpoint; }
  void write(std::function<void()> work) const;
  void keep_numbered(Index step, Index count) const;
  std::filesystem::path adapters_of(const std::filesystem::path& model) const;
  TensorFile open_checkpoint() const;
  void require_lock() const;
  /// Loads the checkpoint on rank 0. Returns its progress as JSON, or an empty string if there is none.
  std::string load(Context& ctx, const Metadata& identity, const Model& model, Optimizer& optimizer,
                   TrainingObserver& observer) const;

  std::filesystem::path path_;
  Communicator& peers_;
  bool in_background_;
  std::optional<FileLock> lock_;
  mutable OrderedWriter writer_;  // Declared last, so that its writes finish before the lock is released.
};

}  // namespace asr
