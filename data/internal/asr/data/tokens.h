#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "asr/data/alphabet.h"

namespace asr {

/// An imported model's units, in its own order: mostly characters, among them tags such as <unk> that no
/// transcript asks for.
class Tokens {
 public:
  /// Throws unless each is some UTF-8.
  explicit Tokens(std::vector<std::string> spellings);

  static bool is_tag(std::string_view spelling);

  const std::vector<std::string>& spellings() const { return spellings_; }
  /// Without the tags; nothing if another unit is longer than a character.
  std::optional<Alphabet> as_alphabet() const;
  /// Takes the longest unit at each point. Throws, naming the first character that starts none.
  std::vector<std::int32_t> encode(std::string_view text) const;

 private:
  std::vector<std::string> spellings_;
  std::map<std::string, std::int32_t, std::less<>> classes_;
  std::size_t longest_ = 0;  // in bytes
};

}  // namespace asr
