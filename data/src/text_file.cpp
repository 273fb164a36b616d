#include "asr/data/text_file.h"

#include <utf8proc.h>

#include <algorithm>
#include <string_view>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/data/text.h"

namespace asr {
namespace {

// A lone surrogate or odd byte comes out as bytes that are not UTF-8, and is reported with its line.
std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> char32_t {
    if (at + 1 >= bytes.size()) return 0xD800;
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? (first * 256U) + second : (second * 256U) + first;
  };
  std::u32string text;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    text += unit(at);
    if ((unit(at) >> 10U) == 0x36 && (unit(at + 2) >> 10U) == 0x37) {
      text.back() = 0x10000 + ((unit(at) & 0x3FFU) << 10U) + (unit(at + 2) & 0x3FFU);
      at += 2;
    }
  }
  return encode_utf8(text);
}

// "\r\n", "\r" and the "\r\r\n" of scripts on Windows.
std::string with_plain_line_ends(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\r') {
      plain += text[at];
    } else if (!text.substr(at).starts_with("\r\n") && !text.substr(at).starts_with("\r\r\n")) {
      plain += '\n';
    }
  }
  return plain;
}

void require_utf8(const std::filesystem::path& path, std::string_view text) {
  for (Index at = 0; at < std::ssize(text);) {
    utf8proc_int32_t character = 0;
    const Index length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(&text[at]),
                                          std::ssize(text) - at, &character);
    if (length < 0 || character == 0) {
      fail("{}:{}: this is not UTF-8 text; save the file as UTF-8", path.string(),
           1 + std::ranges::count(text.substr(0, at), '\n'));
    }
    at += length;
  }
}

}  // namespace

std::string read_text_file(const std::filesystem::path& path) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string text = read_file(path);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    text = from_utf16(text, text[0] == '\xFE');
  std::string_view body = text;
  while (body.starts_with(byte_order_mark)) body.remove_prefix(byte_order_mark.size());
  std::string plain = with_plain_line_ends(body);
  require_utf8(path, plain);
  return plain;
}

}  // namespace asr
