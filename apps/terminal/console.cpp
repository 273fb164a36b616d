#include "terminal/console.h"

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "asr/core/check.h"

namespace asr::app {
namespace {

bool notes_shown = true;  // changed only before threads start

// U+0080 to U+009F, which terminals obey as they do ESC.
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
  // File names need not be UTF-8.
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

void print_text(std::string_view lines) {
  std::cout << lines << std::flush;
  if (!std::cout.good()) throw StandardOutputError("cannot write to standard output; is the disk full?");
}

void print_result(std::string_view line) { print_text(std::string(line) + '\n'); }

void print_json(const nlohmann::ordered_json& object) { print_result(json_text(object)); }

std::string flag_suffix(std::string_view setting) {
  std::string flag(setting);
  std::ranges::replace(flag, '_', '-');
  return flag.empty() ? "" : " (--" + flag + ")";
}

std::string describe(const Error& error) { return error.what() + flag_suffix(error.setting()); }

void print_note(std::string_view message) {
  if (notes_shown) std::cerr << printable(message) + '\n';
}

void print_error(std::string_view message) { std::cerr << "asr: " + printable(message) + '\n'; }

void silence_notes() { notes_shown = false; }

}  // namespace asr::app
