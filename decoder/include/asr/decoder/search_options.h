#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace asr {

class LanguageModel;

/// Opens an n-gram language model: an ARPA file, a KenLM binary, a DeepSpeech scorer, or asr's own compact
/// format. Any number of searches and threads may share it.
std::shared_ptr<const LanguageModel> open_language_model(const std::filesystem::path& path);

/// A word or phrase for the search to favour (contextual biasing).
struct HotWord {
  std::string text;  ///< A phrase is boosted only when all of it is written.
  /// Added to the log-probability each time that the text is written. It may be negative. The default is 10,
  /// or less for a model of word pieces.
  std::optional<double> boost;
};

/// Options of greedy and beam search. docs/decoding.md describes each.
struct SearchOptions {
  /// The beam size. 0 chooses it: 1, which is greedy search, or with a language model, hot words or an n-best
  /// list, 100 for CTC, 16 for a transducer and 5 for Whisper. With 0, Whisper also uses its beam for
  /// any chunk whose greedy text is doubtful.
  int beam = 0;

  /// An n-gram model for shallow fusion; null for none.
  std::shared_ptr<const LanguageModel> language_model;
  /// The language model weight (alpha) and the word insertion bonus (beta). If they are not given, the values
  /// stored with the language model are used, or else 0.5 (0.1 for prose in word pieces) and 1.
  std::optional<double> lm_weight;
  std::optional<double> word_bonus;
  /// Limits the output to the language model's words and the hot words. By default, only a DeepSpeech scorer
  /// does.
  std::optional<bool> closed_vocabulary;
  /// The alphabet file that a DeepSpeech checkpoint or scorer was made with, since neither stores its
  /// alphabet.
  std::filesystem::path scorer_alphabet;
  std::vector<HotWord> hot_words;

  int n_best = 1;              ///< Above 1, the number of alternatives to list in each transcript.
  double margin = 15;          ///< Beam pruning: a hypothesis this many nats behind the best is dropped.
  int most_labels = 32;        ///< The number of labels tried at each frame, the likeliest first.
  double blank_skip = 0.9999;  ///< CTC starts no label on a frame whose blank probability is above this.
  double label_mass = 1;       ///< CTC tries the likeliest labels until their probabilities add up to this.

  /// With no `language_model`, use the one that is published with the model, if any, as in a wav2vec2
  /// folder's language_model/.
  bool bundled_language_model = true;

  // The rest is for Whisper. Other models refuse a language, translation and a prompt.

  /// The spoken language, as a code such as "de" or an English name. If it is empty, it is detected.
  std::string language;
  bool translate = false;  ///< Writes English, whatever was spoken.
  /// Text that is taken to come before each chunk, to suggest spellings and style. It is always plain text.
  std::string prompt;
  /// Decodes a chunk again if its text loops or skips speech, and drops text that was invented where nobody
  /// speaks. A transducer's search also has the guard against skips.
  bool guards = true;
};

}  // namespace asr
