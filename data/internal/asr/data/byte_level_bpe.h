#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace asr {

/// GPT-2's byte-level BPE tokenizer, as in Whisper. It spells any text, and has no special tokens, so a text
/// such as "<|endoftext|>" stays text. A token may hold part of a UTF-8 character.
class ByteLevelBpe {
 public:
  /// The ids of two tokens that join into a third.
  using Merge = std::array<std::int32_t, 2>;

  /// `tokens` are in GPT-2's printable form, in which a space is "Ġ". An earlier merge is applied first.
  /// Throws if a byte has no token, or a merge makes no token.
  ByteLevelBpe(std::vector<std::string> tokens, std::vector<Merge> merges);

  const std::vector<std::string>& tokens() const;
  const std::vector<Merge>& merges() const;
  /// The bytes of each token.
  const std::vector<std::string>& spellings() const;
  /// Throws if the text is not UTF-8.
  std::vector<std::int32_t> encode(std::string_view text) const;

 private:
  struct Tables;

  std::shared_ptr<const Tables> tables_;
};

}  // namespace asr
