#pragma once

#include <variant>

#include "asr/data/alphabet.h"
#include "asr/data/tokens.h"
#include "asr/data/word_pieces.h"

namespace asr {

/// UTF-8's bytes from 1 to 255, which spell any text.
struct Bytes {
  static std::vector<std::string> spellings();
  static std::vector<std::int32_t> encode(std::string_view text);
};

/// What a model writes: characters, word pieces, bytes or imported tokens. The blank is the class after the
/// last.
class Vocabulary {
 public:
  Vocabulary(const Alphabet& alphabet = {}) : units_(alphabet), spellings_(alphabet.spellings()) {}
  Vocabulary(const WordPieces& pieces) : units_(pieces), spellings_(pieces.spellings()) {}
  Vocabulary(Bytes bytes) : units_(bytes), spellings_(Bytes::spellings()) {}
  Vocabulary(const Tokens& tokens) : units_(tokens), spellings_(tokens.spellings()) {}

  /// Null unless it is of that kind.
  const Alphabet* alphabet() const { return std::get_if<Alphabet>(&units_); }
  const WordPieces* pieces() const { return std::get_if<WordPieces>(&units_); }
  const Tokens* tokens() const { return std::get_if<Tokens>(&units_); }
  bool is_of_bytes() const { return std::holds_alternative<Bytes>(units_); }
  /// For messages.
  std::string_view unit_name() const;

  /// Joined, they give the text, in UTF-8.
  const std::vector<std::string>& spellings() const { return spellings_; }
  /// For people to read, with bars between word pieces.
  std::string listing() const;
  /// The units of one character. Longer pieces are made of these, or are tags such as <blk>. Of bytes, ASCII.
  std::u32string characters() const;
  /// The class that writes only a space, or -1.
  std::int32_t space() const;
  Index blank() const { return std::ssize(spellings_); }
  Index classes() const { return blank() + 1; }

  /// Throws, naming the first character that it cannot write.
  std::vector<std::int32_t> encode(std::string_view text) const {
    return std::visit([&](const auto& units) { return units.encode(text); }, units_);
  }

 private:
  std::variant<Alphabet, WordPieces, Bytes, Tokens> units_;
  std::vector<std::string> spellings_;
};

}  // namespace asr
