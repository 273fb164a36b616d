#include "asr/data/vocabulary.h"

#include <fmt/ranges.h>

#include <array>

#include "asr/core/check.h"
#include "asr/core/utf8.h"
#include "asr/data/text.h"

namespace asr {

std::vector<std::string> Bytes::spellings() {
  std::vector<std::string> spellings(255);
  for (int label = 0; label < 255; ++label) spellings[label] = static_cast<char>(label + 1);
  return spellings;
}

std::vector<std::int32_t> Bytes::encode(std::string_view text) {
  require(text.find('\0') == std::string_view::npos,
          "the byte vocabulary has no class for a zero byte; remove it");
  std::vector<std::int32_t> labels(text.size());
  std::ranges::transform(text, labels.begin(), [](unsigned char byte) { return byte - 1; });
  return labels;
}

std::string_view Vocabulary::unit_name() const {
  return std::array{"characters", "word pieces", "bytes", "tokens", "byte-level BPE tokens"}.at(
      units_.index());
}

std::string Vocabulary::listing() const {
  if (spells_any_text()) return "any text, in UTF-8";
  std::vector<std::string> written = spellings_;
  std::erase(written, "");  // Control tokens have no spelling.
  return fmt::format("{}", fmt::join(written, pieces() != nullptr ? "|" : ""));
}

std::int32_t Vocabulary::space() const {
  const auto found = std::ranges::find(spellings_, " ");
  return found == spellings_.end() ? -1 : static_cast<std::int32_t>(found - spellings_.begin());
}

std::u32string Vocabulary::characters() const {
  std::u32string characters;
  for (const std::string& spelling : std::span(spellings_).first(is_of_bytes() ? 127 : blank())) {
    if (!is_utf8(spelling)) continue;
    if (const std::u32string unit = decode_utf8(spelling); unit.size() == 1) characters += unit;
  }
  return characters;
}

}  // namespace asr
