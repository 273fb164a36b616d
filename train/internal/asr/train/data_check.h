#pragma once

// Validation of a run's data, which is done before training and can also be run by itself.

#include "asr/data/batch_plan.h"
#include "asr/losses/labels.h"
#include "asr/models/model.h"
#include "asr/train/communicator.h"
#include "asr/train/options.h"

namespace asr {

/// A dataset's purpose. Training sets give the vocabulary. A test set is only decoded, so it keeps every
/// readable clip.
enum class Role : std::uint8_t { train, dev, test };
std::string_view name_of(Role role);

/// What Whisper is trained to predict about an utterance, besides its text.
struct SpeechFacts {
  std::string language;
  double start = 0;  ///< Where the speech starts and ends in the clip, in seconds.
  double end = 0;
};

struct Dataset {
  Role role = Role::train;
  Manifest corpus;
  std::vector<Labels> labels;       ///< The token IDs of each utterance. Empty for a test set.
  std::vector<SpeechFacts> speech;  ///< One for each utterance, but only for an attention decoder.
  Index extra_spans = 0;  ///< How many more utterances than rows there are, because long rows were cut.

  /// Returns the fraction of the manifest's rows that were skipped.
  double skipped_share() const;
  /// Throws if every row was skipped, quoting the reason for one of them.
  void require_usable() const;
  /// Returns a message about one utterance, such as "train.csv:5: clip.wav: PROBLEM".
  std::string describe(const Example& example, std::string_view problem) const;
};

/// Reads the manifests into up to three datasets, in this order: training, dev together with the watched
/// manifests, and test. A dataset that has no manifest is left out.
std::vector<Dataset> read_datasets(const TrainingOptions& options);

/// The length above which a row cannot be trained on as it is.
double longest_row_seconds(const TrainingOptions& options, const Architecture& architecture);

/// Normalises the transcripts, decodes every clip, skips the unusable rows, and completes the description's
/// text rules and vocabulary from the other rows. Every replica calls it, and they share the audio decoding.
/// `edit_texts` may change the transcripts of the rows that have been measured.
void check_data(const TrainingOptions& options, ModelDescription& description, std::span<Dataset> sets,
                Communicator& peers, int threads, const std::function<void()>& edit_texts = {});

/// A duplicate recording: an utterance whose samples equal those of an earlier one, whatever its file name.
struct Repeat {
  const Dataset* set;
  const Utterance* utterance;
  const Dataset* earlier_set;  ///< The first dataset that contains the recording.
  const Utterance* earlier;

  bool crosses_sets() const { return set != earlier_set; }
  /// Returns a message such as "test.csv:5 is the recording of train.csv:9".
  std::string describe() const;
};
std::vector<Repeat> find_repeats(std::span<const Dataset> sets);

}  // namespace asr
