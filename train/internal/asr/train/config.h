#pragma once

#include <filesystem>
#include <string>

#include "asr/data/augmentation.h"
#include "asr/data/text.h"
#include "asr/train/optimizer.h"
#include "asr/train/schedule.h"

namespace asr {

struct TransducerTraining {
  enum class Loss : std::uint8_t { exact, pruned };

  Loss loss = Loss::exact;
  Index band = 5;
  double fast_emit = 0;
  double ctc_weight = 0.3;
};

/// The settings of a run, as docs/training.md describes them. Where 0 is the default, it means "not given".
struct TrainingConfig {
  enum class Order : std::uint8_t { shuffled, shortest, longest };
  enum class BestBy : std::uint8_t { wer, loss, last };

  std::vector<std::string> train;
  std::vector<std::string> dev;
  std::vector<std::string> test;
  std::vector<std::string> watch;
  std::string arch;
  std::string init;
  std::string init_alphabet;
  std::string into;
  std::string alphabet;
  std::string piece_model;

  // These may change when a run resumes.
  Index epochs = 0;
  Index max_steps = 0;
  Index patience = 0;
  Index max_skipped_steps = 10;
  double max_skipped_share = 0.25;
  double checkpoint_seconds = 300;
  Index feature_cache_mib = -1;  ///< -1 leaves it to the trainer.
  Index micro_batches = 1;
  bool recompute = false;
  Index dev_batch_size = 0;
  Index keep_checkpoints = 0;

  // These may not.
  Index seed = 1;
  Index pieces = 0;
  bool bytes = false;
  std::vector<std::string> freeze;
  std::vector<std::string> reset;
  bool keep_optimizer = false;
  bool keep_vocabulary = false;
  Index limit_train = 0;
  Index limit_dev = 0;
  Order order = Order::shuffled;
  BestBy best_by = BestBy::wer;
  double min_gain = 0;
  Index plateau_epochs = 0;
  double plateau_factor = 0.1;
  bool batch_per_tower = false;
  Index batch_size = 0;
  double batch_seconds = 0;
  double max_seconds = 60;
  Normalize normalize = Normalize::automatic;
  OptimizerOptions optimizer{
      .weight_decay = -1, .beta1 = 0.8, .beta2 = 0.98};  ///< A decay below 0 is not given.
  Schedule schedule;
  Augmentation augment;
  TransducerTraining transducer;

  /// Paths in the file are relative to it.
  static TrainingConfig read(const std::filesystem::path& path);
  static TrainingConfig parse(std::string_view toml, const std::filesystem::path& origin);
  /// How many of `alphabet`, `bytes`, `pieces` and `piece_model` are given; more than one is a fault.
  int vocabulary_sources() const {
    return static_cast<int>(!alphabet.empty()) + static_cast<int>(bytes) + static_cast<int>(pieces > 0) +
           static_cast<int>(!piece_model.empty());
  }
  /// Checks an effect, and adds it. Its source is relative to `folder`.
  void add_effect(std::string_view text, const std::filesystem::path& folder = {});
  /// Fills in the defaults that depend on other settings.
  void resolve(int towers = 1);
  /// And the one that depends on the training corpus.
  void resolve_weight_decay(Index utterances, double seconds);
  /// Nearly, for such a corpus.
  double steps_an_epoch(Index utterances, double seconds) const;

  /// A file that `read` takes, with absolute paths.
  std::string to_toml() const;
  /// The settings that may not change, a line each.
  std::string recipe() const;
};

}  // namespace asr
