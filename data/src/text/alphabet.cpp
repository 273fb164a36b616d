#include "asr/data/alphabet.h"

#include <algorithm>
#include <sstream>

#include "asr/core/check.h"
#include "asr/core/parse.h"
#include "asr/data/text.h"
#include "asr/data/text_file.h"

namespace asr {

Alphabet::Alphabet(std::u32string_view symbols) : symbols_(symbols) {
  for (const char32_t symbol : symbols) {
    const bool fresh = classes_.emplace(symbol, static_cast<std::int32_t>(classes_.size())).second;
    if (!fresh) fail("the alphabet has {} twice", describe_character(symbol));
  }
}

Alphabet Alphabet::read(const std::filesystem::path& path, bool as_written) {
  std::istringstream lines(read_text_file(path));
  std::u32string symbols;
  std::u32string parts;
  std::string line;
  for (Index number = 1; std::getline(lines, line); ++number) {
    if (line.empty() || line.starts_with('#')) continue;
    // Spaces around a symbol are accidental and are trimmed. A line of only spaces is the word separator.
    line = std::string(trimmed(line));
    if (line.empty() && symbols.find(U' ') != std::u32string::npos) continue;
    if (line.empty()) line = " ";
    if (line == "\\#") line = "#";
    const std::u32string symbol = decode_utf8(as_written ? line : to_nfc(line));
    // Unicode NFC decomposes a few letters, such as Hindi's with a nukta, so normalised transcripts contain
    // only their parts.
    if (symbol.size() > 1 && decode_utf8(line).size() == 1) {
      parts += symbol;
      continue;
    }
    require(symbol.size() == 1, "{}:{}: \"{}\" is {} characters; put one on each line", path.string(), number,
            line, symbol.size());
    require(symbols.find(symbol[0]) == std::u32string::npos, "{}:{}: {} is listed twice; remove this line",
            path.string(), number, describe_character(symbol[0]));
    symbols += symbol;
  }
  for (const char32_t part : parts) {
    if (symbols.find(part) == std::u32string::npos) symbols += part;
  }
  require(!symbols.empty(), "{}: the alphabet is empty; put one character on each line", path.string());
  return Alphabet(symbols);
}

std::string Alphabet::to_text() const {
  std::string text =
      "# A character a line. A line with one space is the space, and \\# is the number sign.\n";
  for (const std::string& spelling : spellings())
    text.append(spelling == "#" ? "\\#" : spelling).append("\n");
  return text;
}

std::vector<std::string> Alphabet::spellings() const {
  std::vector<std::string> spellings;
  spellings.reserve(symbols_.size());
  for (const char32_t symbol : symbols_) spellings.push_back(encode_utf8({&symbol, 1}));
  return spellings;
}

bool Alphabet::suits_normal_text() const {
  return std::ranges::all_of(symbols_, [](char32_t symbol) {
    const std::string alone = encode_utf8({&symbol, 1});
    const bool accent = symbol >= 0x300 && symbol < 0x370;
    return !accent && to_nfc(alone) == alone;
  });
}

std::optional<std::int32_t> Alphabet::find(char32_t symbol) const {
  const auto found = classes_.find(symbol);
  return found == classes_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::int32_t> Alphabet::encode(std::string_view text) const {
  std::vector<std::int32_t> labels;
  for (const char32_t character : decode_utf8(text)) {
    const std::optional<std::int32_t> label = find(character);
    if (!label) fail("{} is not in the alphabet; add it, or spell it out", describe_character(character));
    labels.push_back(*label);
  }
  return labels;
}

}  // namespace asr
