#pragma once

// The interface of a model family: what follows the encoder, and how it is searched. Each family is a file in
// heads/ and a row in src/families.cpp. Its training loss is an `Objective`, in train/.

#include <optional>

#include "asr/decoder/path.h"
#include "asr/decoder/search_options.h"
#include "asr/decoder/word_scorer.h"
#include "asr/models/layer.h"

namespace asr {

/// What an attention decoder's search needs besides the encoder's frames.
struct SearchHints {
  struct Utterance {
    double seconds;
    Index frames;  ///< The frames that hold audio. The rest of a fixed window is padding.
    /// The evidence for each language in the utterance's recording so far, which the search adds to.
    std::shared_ptr<std::vector<double>> language_votes;
    std::optional<double> voice_seconds;  ///< Empty if no voice detector has listened to it.
    bool is_of_short_recording = false;   ///< True if its whole recording would fit one window.
    /// For a part of an utterance that has been decoded, the language that was chosen then. It does not vote
    /// again.
    std::string earlier_language;
  };

  std::vector<std::int32_t> prompt;
  std::vector<Utterance> utterances;
  int retry_beam = 0;  ///< Above 1, a doubtful text of a greedy search is searched for again with this beam.
};

/// Decodes a batch of utterances, whole or some frames at a time.
class Search {
 public:
  virtual ~Search() = default;

  /// Call this before `advance`. Only a head that `attends_to_frames` needs it.
  virtual void set_hints(const SearchHints& /*hints*/) {}
  /// Takes each utterance's next frames from `Head::project`. Each call may use a different context.
  /// With `is_last`, work that needs only the host may be left for `results`.
  virtual void advance(Context& ctx, const Sequence& frames, bool is_last) = 0;
  /// Each utterance's hypotheses, the best first, as if it ended here. It does not use the device.
  virtual std::vector<std::vector<ScoredPath>> results() = 0;
};

/// True for a search with a beam of 1 and no language model or hot words.
inline bool is_greedy(const SearchOptions& options, const WordScorer& words) {
  return options.beam <= 1 && !words.is_active();
}

/// The layers that follow the encoder, with their parameters.
class Head {
 public:
  virtual ~Head() = default;

  /// Runs the part of the head that depends only on each encoder frame, such as CTC's output layer.
  virtual Sequence project(Context& ctx, const Sequence& encoded) const = 0;
  /// The head, `options` and `words` must outlive the search.
  virtual std::unique_ptr<Search> new_search(const SearchOptions& options, const WordScorer& words) const = 0;
  /// The most bytes that a search keeps on the device for one utterance, if that limits its batch.
  virtual double search_bytes(Index /*frames*/, int /*beam*/) const { return 0; }
};

/// A family's settings, from its table in an architecture file.
class HeadConfig {
 public:
  virtual ~HeadConfig() = default;

  /// The family's name in JSON output, and the name of its table.
  virtual std::string_view family() const = 0;
  /// The family's name in prose.
  virtual std::string_view title() const { return family(); }
  virtual void read(SettingsReader& table, Index encoder_width) = 0;
  /// Writes the table with its heading.
  virtual void write(SettingsWriter& writer) const = 0;

  /// The beam size that is used with a language model, hot words or an n-best list, unless one is given.
  virtual int default_beam() const = 0;
  /// True if `Head::project` gives CTC logits, [frames, classes] with the blank last. They can be saved, and
  /// forced alignment uses them. Other families are aligned through their greedy transcript.
  virtual bool has_frame_logits() const = 0;
  /// True if the search runs the head's layers again for every label that it writes.
  virtual bool is_autoregressive() const = 0;
  /// True if the head attends to a whole utterance's frames, and does not step through them. It cannot
  /// stream, and the times of its tokens leave no gaps for pauses.
  virtual bool attends_to_frames() const { return false; }
  /// Throws, naming the option, if the head cannot honour one. The default refuses a language, translation
  /// and a prompt.
  virtual void validate(const SearchOptions& options, Index prompt_tokens) const;
  /// True if the parameter has one row for each class, so that fine-tuning on a new vocabulary must remap it.
  virtual bool has_row_per_class(std::string_view parameter) const {
    return parameter.starts_with("output.");
  }

  /// Adds the head's parameters. `classes` includes the blank.
  virtual std::unique_ptr<Head> build(Parameters& parameters, Index encoder_width, Index classes) const = 0;

 protected:
  HeadConfig() = default;
  HeadConfig(const HeadConfig&) = default;
  HeadConfig& operator=(const HeadConfig&) = default;
};

/// The head of an architecture that has no family's table: CTC.
std::shared_ptr<const HeadConfig> default_head();

}  // namespace asr
