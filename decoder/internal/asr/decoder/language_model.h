#pragma once

#include <filesystem>
#include <optional>

#include "asr/decoder/lexicon.h"
#include "asr/decoder/ngram_trie.h"

namespace asr {

class MappedBytes;
class ScorerPackage;

/// A search adds weight * ln P(word | those before) + word_bonus for each word.
struct LmWeights {
  double weight = 0.5;
  double word_bonus = 1;
};

/// A file of any kind that we read, told by its content. Thread-safe.
class LanguageModel {
 public:
  enum class Format : std::uint8_t { arpa, kenlm, scorer, compact };
  /// A character for each label.
  using Spellings = std::vector<std::string>;

  /// Of the compact form: the one that is written, and the newest that can be read.
  static constexpr std::uint32_t format_version = 2;

  explicit LanguageModel(const std::filesystem::path& path);

  /// Whether the file is one of the kinds other than ARPA.
  static bool is_binary(const std::filesystem::path& path);
  /// KenLM's trie, then our own lexicon and weights. docs/formats.md has the layout.
  static void write_compact(const NgramTrie& model, const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  Format format() const { return format_; }
  const NgramModel& ngrams() const { return *ngrams_; }
  /// The words, each scored by its unigram; empty for a KenLM binary that was built without them. A scorer
  /// holds only labels, and takes the first of `alphabets` that spells words which it knows. Throws if none
  /// does.
  Lexicon lexicon(std::span<const Spellings> alphabets) const;

  /// Whether it is a scorer for models of bytes, whose words are single characters.
  bool is_for_bytes() const;

  /// From tuning or from a scorer package.
  const std::optional<LmWeights>& weights() const { return weights_; }
  /// Whether those are for a closed vocabulary.
  bool is_closed() const { return closed_; }
  /// Where tuned weights go: into a compact file, or beside any other, which is never altered.
  std::filesystem::path weights_file() const;
  void store_weights(const LmWeights& weights, bool closed = false) const;

 private:
  void open_binary(const MappedBytes& file);
  std::optional<Lexicon> spell_package(const Spellings& alphabet) const;

  std::filesystem::path path_;
  Format format_ = Format::arpa;
  std::unique_ptr<const NgramModel> ngrams_;
  std::optional<Lexicon> stored_lexicon_;
  std::vector<std::string_view> spellings_;  // of ARPA's and KenLM's words
  std::shared_ptr<const ScorerPackage> package_;
  std::optional<LmWeights> weights_;
  bool closed_ = false;
  std::string fingerprint_;  // of the file as it was opened
};

}  // namespace asr
