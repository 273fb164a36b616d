#pragma once

// The check of a run's data, which `asr check` shows and `asr train` begins with.

#include <optional>

#include "asr/data/batch_plan.h"
#include "asr/importers/download.h"
#include "asr/losses/labels.h"
#include "asr/models/model.h"
#include "asr/train/communicator.h"
#include "asr/train/config.h"

namespace asr {

/// The vocabulary comes from the training sets. A test set is only decoded, so any readable clip will do.
enum class Role : std::uint8_t { train, dev, test };
std::string_view name_of(Role role);

struct Dataset {
  Role role = Role::train;
  Manifest corpus;
  std::vector<Labels> labels;  ///< Of each utterance, but for a test set's.

  double skipped_share() const;
  /// Throws, with an example, if no row is left.
  void require_usable() const;
  /// "train.csv:5: clip.wav: " and the fault.
  std::string describe(const Example& example, std::string_view fault) const;
};

/// The initial model, if the settings name one.
std::optional<StoredModel> open_start(const TrainingConfig& config, const DownloadObserver& progress = {});
/// The training set, then the dev and watched ones together, then the test set; of each only if it is given.
std::vector<Dataset> read_datasets(const TrainingConfig& config);

/// As far as the settings and the initial model say.
ModelDescription describe_model(const TrainingConfig& config, const std::optional<StoredModel>& start);

/// Normalises the transcripts, decodes every clip, skips the rows that cannot be used, and completes the
/// description from the rest. Every tower calls this, and they share the decoding.
void check_data(const TrainingConfig& config, ModelDescription& description, std::span<Dataset> sets,
                Communicator& peers, int threads);

/// An utterance with the very samples of an earlier one, under whatever name.
struct Repeat {
  const Dataset* set;
  const Utterance* utterance;
  const Dataset* earlier_set;  ///< The first that has it.
  const Utterance* earlier;

  bool crosses_sets() const { return set != earlier_set; }
  /// "test.csv:5 is the recording of train.csv:9".
  std::string describe() const;
};
std::vector<Repeat> find_repeats(std::span<const Dataset> sets);

}  // namespace asr
