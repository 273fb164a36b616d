#pragma once

#include "asr/data/text.h"
#include "asr/data/vocabulary.h"
#include "asr/decoder/path.h"
#include "asr/decoder/search_options.h"
#include "asr/decoder/word_scorer.h"
#include "asr/models/head.h"

namespace asr {

/// What a search needs to know about the model whose output it searches.
struct SearchTarget {
  Vocabulary vocabulary;
  TextRules text_rules;
  double frame_seconds = 0;
  std::shared_ptr<const HeadConfig> head = default_head();
  std::vector<std::string> original_labels;  ///< See `StoredModel::original_labels`.
};

/// Search options resolved for one model: every default is filled in here, for all front ends, and the
/// language model and hot words are mapped onto the model's vocabulary.
class SearchPlan {
 public:
  /// Throws if an option is out of range or means nothing to the model, or if the language model or a hot
  /// word does not suit the vocabulary.
  SearchPlan(const SearchTarget& target, SearchOptions options);

  const SearchOptions& options() const { return options_; }
  const WordScorer& words() const { return words_; }
  std::span<const std::int32_t> prompt() const { return prompt_; }
  /// See `SearchHints`. It is 0 if a beam was given.
  int retry_beam() const { return retry_beam_; }
  void set_weights(const LmWeights& weights) { words_.set_weights(weights); }
  /// Messages for the user about the language model.
  const std::vector<std::string>& notes() const { return notes_; }

  /// Searches saved CTC logits, which are [frames, classes] with the blank last.
  std::vector<ScoredPath> search_ctc(std::span<const float> logits) const;
  /// Turns a search's hypotheses, the best first, into text with timestamps and an n-best list.
  Transcript transcript(std::span<const ScoredPath> results) const;

 private:
  WordScorer::Settings adopt_language_model(const SearchTarget& target);

  std::vector<std::string> spellings_;
  double frame_seconds_;
  SearchOptions options_;
  WordScorer words_;
  std::vector<std::int32_t> prompt_;
  int retry_beam_ = 0;
  std::vector<std::string> notes_;
};

}  // namespace asr
