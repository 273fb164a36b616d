#pragma once

#include <variant>

#include "asr/data/alphabet.h"
#include "asr/data/word_pieces.h"

namespace asr {

/// What a model writes: characters or word pieces. The blank is the class after the last.
class Vocabulary {
 public:
  Vocabulary(const Alphabet& alphabet = {}) : units_(alphabet), spellings_(alphabet.spellings()) {}
  Vocabulary(const WordPieces& pieces) : units_(pieces), spellings_(pieces.spellings()) {}

  /// One of the two is null.
  const Alphabet* alphabet() const { return std::get_if<Alphabet>(&units_); }
  const WordPieces* pieces() const { return std::get_if<WordPieces>(&units_); }
  /// For messages.
  std::string_view unit_name() const { return alphabet() != nullptr ? "characters" : "word pieces"; }

  /// In UTF-8. Joined, they give the text.
  const std::vector<std::string>& spellings() const { return spellings_; }
  /// For people to read, with bars between word pieces.
  std::string listing() const;
  /// The units of one character. Longer pieces are made of these, or are tags such as <blk>.
  std::u32string characters() const;
  Index blank() const { return std::ssize(spellings_); }
  Index classes() const { return blank() + 1; }

  /// Throws, naming the first character that it cannot write.
  std::vector<std::int32_t> encode(std::string_view text) const {
    return std::visit([&](const auto& units) { return units.encode(text); }, units_);
  }

 private:
  std::variant<Alphabet, WordPieces> units_;
  std::vector<std::string> spellings_;
};

}  // namespace asr
