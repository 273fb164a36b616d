#pragma once

#include <filesystem>
#include <optional>

#include "asr/decoder/lexicon.h"
#include "asr/decoder/ngram_trie.h"

namespace asr {

class MappedBytes;
class ScorerPackage;

/// Shallow fusion weights: for each word, a search adds weight * ln P(word | history) + word_bonus.
struct LmWeights {
  double weight = 0.5;
  double word_bonus = 1;
};

/// An n-gram language model from an ARPA file, a KenLM binary, a DeepSpeech scorer or our compact format. The
/// format is detected by content. Thread-safe.
class LanguageModel {
 public:
  enum class Format : std::uint8_t { arpa, kenlm, scorer, compact };
  /// An alphabet, as the UTF-8 character of each label.
  using Spellings = std::vector<std::string>;

  /// The version of the compact format that is written, which is also the newest that can be read.
  static constexpr std::uint32_t format_version = 2;

  explicit LanguageModel(const std::filesystem::path& path);

  /// True if the file is a KenLM binary, a DeepSpeech scorer or a compact model.
  static bool is_binary(const std::filesystem::path& path);
  /// Writes the compact format: a KenLM trie, followed by the lexicon and the weights. docs/formats.md
  /// describes the layout.
  static void write_compact(const NgramTrie& model, const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  Format format() const { return format_; }
  const NgramModel& ngrams() const { return *ngrams_; }
  /// Returns the model's words, scored by their unigram probabilities. It is empty for a KenLM binary that
  /// was built without word strings. A DeepSpeech scorer stores only labels, so the first of `alphabets` that
  /// spells known words is used; it throws if none does.
  Lexicon lexicon(std::span<const Spellings> alphabets) const;

  /// True for a DeepSpeech scorer in bytes mode, whose words are single characters.
  bool is_for_bytes() const;

  /// The shallow fusion weights that were tuned for this model or stored in its DeepSpeech scorer, if any.
  const std::optional<LmWeights>& weights() const { return weights_; }
  /// True if the stored weights are meant for decoding with a closed vocabulary.
  bool is_closed() const { return closed_; }
  /// Returns the file that stores tuned weights: the model itself if it is compact, and otherwise a separate
  /// file beside it, so that other formats are never modified.
  std::filesystem::path weights_file() const;
  void store_weights(const LmWeights& weights, bool closed = false) const;

 private:
  void open_binary(const MappedBytes& file);
  std::optional<Lexicon> spell_package(const Spellings& alphabet) const;

  std::filesystem::path path_;
  Format format_ = Format::arpa;
  std::unique_ptr<const NgramModel> ngrams_;
  std::optional<Lexicon> stored_lexicon_;
  std::vector<std::string_view> spellings_;  // The vocabulary of an ARPA or KenLM model.
  std::shared_ptr<const ScorerPackage> package_;
  std::optional<LmWeights> weights_;
  bool closed_ = false;
  std::string fingerprint_;  // Checksum of the file's start when it was opened, to detect later changes.
};

}  // namespace asr
