#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "asr/inference/speech_spans.h"
#include "asr/models/stored_model.h"
#include "asr/train/communicator.h"
#include "asr/train/train.h"

namespace asr {

/// The starting model's own transcript of a row.
struct Draft {
  std::string text;
  std::string language;
  double start = 0;  ///< The start of its first word and the end of its last, in seconds.
  double end = 0;
};

/// Runs the starting model on a run's rows. The replicas divide the work, and all must make the same calls.
///
/// Rank 0 keeps the results in the run directory. Another processor would transcribe a few words differently,
/// and the run could not resume there.
class Drafter {
 public:
  Drafter(Context& ctx, Communicator& peers, const StoredModel& model, std::string language,
          std::filesystem::path file, TrainingObserver& observer);

  /// The rows must have been measured. A row that cannot be transcribed gets an empty draft.
  std::vector<Draft> transcribe(std::span<const Utterance* const> rows);

  struct Cut {
    Segmentation segmentation;
    std::string fault;  ///< Why the row could not be aligned, or empty.
  };
  std::vector<Cut> segment(std::span<const Utterance* const> rows, double max_seconds);

 private:
  using Rows = std::span<const Utterance* const>;
  using Work = FunctionRef<std::vector<nlohmann::json>(Rows)>;

  /// Returns the result under each key, and first has `work` compute those that are missing.
  std::vector<nlohmann::json> look_up(Rows rows, std::span<const std::string> keys, std::string_view activity,
                                      Work work);
  const Recognizer& recognizer();
  void save() const;

  Context& ctx_;
  Communicator& peers_;
  const StoredModel& model_;
  std::string language_;
  std::filesystem::path file_;
  TrainingObserver& observer_;
  nlohmann::json header_;
  nlohmann::json results_ = nlohmann::json::object();
  std::optional<Recognizer> recognizer_;
};

}  // namespace asr
