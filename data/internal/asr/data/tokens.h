#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "asr/data/alphabet.h"

namespace asr {

/// The token vocabulary of an imported model, in its original order. Tokens are mostly characters, plus
/// special tags such as <unk> that transcripts are never encoded to.
class Tokens {
 public:
  /// Throws if a token is empty or is not valid UTF-8.
  explicit Tokens(std::vector<std::string> spellings);

  static bool is_tag(std::string_view spelling);

  const std::vector<std::string>& spellings() const { return spellings_; }
  /// Returns the tokens other than tags as an alphabet, or nullopt if any of them is longer than one
  /// character.
  std::optional<Alphabet> as_alphabet() const;
  /// Tokenises text by greedy longest match. Throws an error that names the first character that starts no
  /// token.
  std::vector<std::int32_t> encode(std::string_view text) const;

 private:
  std::vector<std::string> spellings_;
  std::map<std::string, std::int32_t, std::less<>> classes_;
  std::size_t longest_ = 0;  // Length of the longest token, in bytes.
};

}  // namespace asr
