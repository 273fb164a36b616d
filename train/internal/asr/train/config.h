#pragma once

#include <filesystem>
#include <string>

#include "asr/data/augmentation.h"
#include "asr/train/optimizer.h"
#include "asr/train/schedule.h"

namespace asr {

/// The settings of a run, as docs/training.md describes them. Where 0 is the default, it means "not given".
struct TrainingConfig {
  std::string train;
  std::string dev;
  std::string test;
  std::string arch;
  std::string init;
  std::string alphabet;

  // These may change when a run resumes.
  Index epochs = 0;
  Index max_steps = 0;
  Index patience = 0;
  Index max_skipped_steps = 10;
  double checkpoint_seconds = 300;
  Index feature_cache_mib = 512;

  // These may not.
  Index seed = 1;
  Index batch_size = 0;
  double batch_seconds = 0;
  double max_seconds = 60;
  OptimizerOptions optimizer{
      .weight_decay = -1, .beta1 = 0.8, .beta2 = 0.98};  ///< A decay below 0 is not given.
  Schedule schedule;
  Augmentation augment;

  /// Paths in the file are relative to it.
  static TrainingConfig read(const std::filesystem::path& path);
  /// Fills in the defaults that depend on other settings.
  void resolve();
  /// And the one that depends on the training corpus.
  void resolve_weight_decay(Index utterances, double seconds);

  /// A file that `read` takes, with absolute paths.
  std::string to_toml() const;
  /// The settings that may not change, a line each.
  std::string recipe() const;
};

}  // namespace asr
