#pragma once

#include <variant>

#include "asr/data/alphabet.h"
#include "asr/data/byte_level_bpe.h"
#include "asr/data/tokens.h"
#include "asr/data/word_pieces.h"

namespace asr {

/// A byte-level vocabulary: the UTF-8 bytes from 1 to 255, which can spell any text.
struct Bytes {
  static std::vector<std::string> spellings();
  static std::vector<std::int32_t> encode(std::string_view text);
};

/// A model's output vocabulary: characters, word pieces (BPE), bytes or imported tokens. The blank is the
/// class after the last unit. For an attention decoder, that class ends the text.
class Vocabulary {
 public:
  Vocabulary(const Alphabet& alphabet = {}) : units_(alphabet), spellings_(alphabet.spellings()) {}
  Vocabulary(const WordPieces& pieces) : units_(pieces), spellings_(pieces.spellings()) {}
  Vocabulary(Bytes bytes) : units_(bytes), spellings_(Bytes::spellings()) {}
  Vocabulary(const Tokens& tokens) : units_(tokens), spellings_(tokens.spellings()) {}
  Vocabulary(const ByteLevelBpe& bpe) : units_(bpe), spellings_(bpe.spellings()) {}

  /// Each of these accessors returns null unless the vocabulary is of that kind.
  const Alphabet* alphabet() const { return std::get_if<Alphabet>(&units_); }
  const WordPieces* pieces() const { return std::get_if<WordPieces>(&units_); }
  const Tokens* tokens() const { return std::get_if<Tokens>(&units_); }
  const ByteLevelBpe* byte_level_bpe() const { return std::get_if<ByteLevelBpe>(&units_); }
  bool is_of_bytes() const { return std::holds_alternative<Bytes>(units_); }
  /// True if a unit may be part of a character, so that any text can be spelt.
  bool spells_any_text() const { return is_of_bytes() || byte_level_bpe() != nullptr; }
  /// Returns the kind of unit for use in messages, such as "word pieces".
  std::string_view unit_name() const;

  /// The text of each class. Concatenating the spellings of a label sequence gives its UTF-8 text.
  const std::vector<std::string>& spellings() const { return spellings_; }
  /// Lists the units for display, with "|" between word pieces.
  std::string listing() const;
  /// Returns the units that are a single character. Longer units are made of these, or are tags such as
  /// <blk>. For a byte-level vocabulary it returns ASCII.
  std::u32string characters() const;
  /// Returns the class whose text is a single space, or -1 if there is none.
  std::int32_t space() const;
  Index blank() const { return std::ssize(spellings_); }
  Index classes() const { return blank() + 1; }

  /// Converts text to class labels. Throws an error that names the first character that the vocabulary cannot
  /// spell.
  std::vector<std::int32_t> encode(std::string_view text) const {
    return std::visit([&](const auto& units) { return units.encode(text); }, units_);
  }

 private:
  std::variant<Alphabet, WordPieces, Bytes, Tokens, ByteLevelBpe> units_;
  std::vector<std::string> spellings_;
};

}  // namespace asr
