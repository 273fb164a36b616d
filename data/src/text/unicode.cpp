#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "asr/core/check.h"
#include "asr/data/text.h"

namespace asr {
namespace {

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

std::string mapped(std::string_view text, int options) {
  utf8proc_uint8_t* result = nullptr;
  const utf8proc_ssize_t length =
      utf8proc_map(bytes_of(text), std::ssize(text), &result, static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(result, std::free);
  require(length >= 0, "the text is not UTF-8");
  return {result, result + length};
}

}  // namespace

std::u32string decode_utf8(std::string_view text) {
  std::u32string characters;
  characters.reserve(text.size());
  while (!text.empty()) {
    utf8proc_int32_t character = static_cast<unsigned char>(text[0]);
    const utf8proc_ssize_t length =
        character < 0x80 ? 1 : utf8proc_iterate(bytes_of(text), std::ssize(text), &character);
    require(length > 0, "the text is not UTF-8");
    characters += static_cast<char32_t>(character);
    text.remove_prefix(length);
  }
  return characters;
}

std::string encode_utf8(std::u32string_view text) {
  std::string bytes;
  bytes.reserve(text.size());
  for (const char32_t character : text) {
    if (character < 0x80) {
      bytes += static_cast<char>(character);
      continue;
    }
    std::array<utf8proc_uint8_t, 4> buffer{};
    const utf8proc_ssize_t length =
        utf8proc_encode_char(static_cast<utf8proc_int32_t>(character), buffer.data());
    bytes.append(reinterpret_cast<const char*>(buffer.data()), length);
  }
  return bytes;
}

// Without UTF8PROC_STABLE, utf8proc would compose pairs that NFC leaves decomposed, such as Hindi's letters
// with a nukta.
std::string to_nfc(std::string_view text) {
  // Fast path: text whose code points are all below U+0300 is already in NFC.
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0xCC; })) return std::string(text);
  return mapped(text, UTF8PROC_COMPOSE | UTF8PROC_STABLE);
}

std::string to_nfkc(std::string_view text) {
  return mapped(text, UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_STABLE);
}

std::string to_nfkd(std::string_view text) {
  return mapped(text, UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_STABLE);
}

int display_width(char32_t character) { return utf8proc_charwidth(static_cast<utf8proc_int32_t>(character)); }

std::string without_accents(std::string_view text) {
  return mapped(text, UTF8PROC_COMPOSE | UTF8PROC_STRIPMARK);
}

std::string describe_character(char32_t character) {
  return fmt::format("'{}' (U+{:04X})", encode_utf8({&character, 1}), std::uint32_t{character});
}

}  // namespace asr
