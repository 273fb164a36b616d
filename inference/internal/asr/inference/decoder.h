#pragma once

#include "asr/data/text.h"
#include "asr/data/vocabulary.h"
#include "asr/decoder/path.h"
#include "asr/decoder/search_options.h"
#include "asr/decoder/word_scorer.h"

namespace asr {

/// The beam for a search that has a language model, hot words or an n-best list, and is given none.
constexpr int wide_beam(bool for_transducer) { return for_transducer ? 16 : 100; }

/// A search's options, fitted to what one model writes.
class Decoder {
 public:
  /// Throws if the language model or a hot word does not suit the vocabulary. The labels are a
  /// `StoredModel`'s.
  Decoder(const Vocabulary& vocabulary, const TextRules& rules, double frame_seconds, SearchOptions options,
          const std::vector<std::string>& original_labels = {});

  const SearchOptions& options() const { return options_; }
  const WordScorer& words() const { return words_; }
  bool is_greedy() const { return options_.beam <= 1 && !words_.is_active(); }
  void set_weights(const LmWeights& weights) { words_.set_weights(weights); }
  /// What a user should be told about the language model.
  const std::vector<std::string>& notes() const { return notes_; }

  /// `logits` is [frames, classes], the blank last.
  std::vector<ScoredPath> search_ctc(std::span<const float> logits) const;
  /// From a search's results, the best first.
  Transcript transcript(std::span<const ScoredPath> results) const;

 private:
  /// Returns the case that the model's words are in, if that is not the vocabulary's.
  TextRules::Case adopt_language_model(const Vocabulary& vocabulary, const TextRules& rules,
                                       const std::vector<std::string>& original_labels,
                                       WordScorer::Settings& settings);

  std::vector<std::string> spellings_;
  double frame_seconds_;
  SearchOptions options_;
  WordScorer words_;
  std::vector<std::string> notes_;
};

}  // namespace asr
