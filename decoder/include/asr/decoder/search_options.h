#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace asr {

class LanguageModel;

/// An ARPA file, a KenLM binary, a DeepSpeech scorer or what `asr lm build` writes. Any number of searches
/// and threads may share it.
std::shared_ptr<const LanguageModel> open_language_model(const std::filesystem::path& path);

struct HotWord {
  std::string text;   ///< A word, or a phrase that is boosted only as a whole.
  double boost = 10;  ///< Added to the score, in nats, each time that it is written. It may be negative.
};

/// docs/decoding.md describes each of these.
struct SearchOptions {
  int beam =
      1;  ///< The hypotheses kept. 1 is the greedy search, unless there is a language model or a hot word.

  std::shared_ptr<const LanguageModel> language_model;
  /// If not given, those stored with the language model, or else the defaults.
  std::optional<double> lm_weight;
  std::optional<double> word_bonus;
  /// Whether only the language model's words and hot words can be written. By default, only for a scorer.
  std::optional<bool> closed_vocabulary;
  /// The file of the alphabet that a DeepSpeech checkpoint or scorer was made with, which neither stores.
  std::filesystem::path scorer_alphabet;
  std::vector<HotWord> hot_words;

  int n_best = 1;
  double margin = 15;          ///< A hypothesis this far behind the best, in nats, is dropped.
  int most_labels = 32;        ///< Tried at a frame, the likeliest first.
  double blank_skip = 0.9999;  ///< CTC starts no label on a frame whose blank is likelier than this.
  double label_mass = 1;  ///< CTC tries only the likeliest classes, until their probabilities add up to this.

  /// With no `language_model`, use any that comes with the model, as in a wav2vec2 folder's language_model/.
  /// A beam of 1 then becomes 100.
  bool bundled_language_model = true;
};

}  // namespace asr
