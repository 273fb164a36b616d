#include "asr/inference/escaping.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace asr {
namespace {

// Detects the C1 control characters, U+0080 to U+009F, which terminals interpret like escape sequences.
bool starts_c1_control(std::string_view text) {
  return text.size() > 1 && text[0] == '\xC2' && (static_cast<unsigned char>(text[1]) & 0xE0U) == 0x80U;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto code = static_cast<unsigned char>(text[at]);
    if (starts_c1_control(text.substr(at))) {
      shown += fmt::format("\\x{:02X}", static_cast<unsigned char>(text[++at]));
    } else if (code < 0x20 || code == 0x7F) {
      shown += fmt::format("\\x{:02X}", code);
    } else {
      shown += text[at];
    }
  }
  return shown;
}

std::string json_text(const nlohmann::ordered_json& object) {
  // File names need not be valid UTF-8, so invalid bytes are replaced instead of causing an error.
  const std::string text = object.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
  std::string escaped;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (starts_c1_control(std::string_view(text).substr(at))) {
      escaped += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[++at]));
    } else {
      escaped += text[at];
    }
  }
  return escaped;
}

}  // namespace asr
