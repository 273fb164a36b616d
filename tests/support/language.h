#pragma once

#include <string>
#include <vector>

#include "asr/core/words.h"
#include "asr/decoder/kneser_ney.h"

namespace asr::test {

using Sentences = std::vector<std::string>;

inline NgramTrie estimate(const Sentences& sentences, const EstimationOptions& options = {}) {
  TrainingText text;
  for (const std::string& sentence : sentences) text.add(words_of(sentence));
  std::vector<int> plain_discounts;
  return std::move(text).estimate(options, plain_discounts);
}

/// Returns the language model's score for each word of a sentence, and then for </s>.
inline std::vector<double> word_scores(const NgramModel& model, const std::string& sentence) {
  std::vector<std::string_view> words = words_of(sentence);
  words.push_back(end_mark);
  std::vector<double> scores;
  scores.reserve(words.size());
  History history = model.sentence_start();
  for (const std::string_view word : words) scores.push_back(model.score(history, model.find(word)));
  return scores;
}

}  // namespace asr::test
