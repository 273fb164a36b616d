#include "terminal/console.h"

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>
#include <utility>

#include "asr/core/check.h"

namespace asr::app {
namespace {

// These two variables change only while the program has no other threads at work.
bool notes_shown = true;
std::vector<std::string> current_flags;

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

void print_text(std::string_view lines) {
  std::cout << lines << std::flush;
  if (!std::cout.good())
    throw StandardOutputError(ErrorKind::io, "cannot write to standard output", "is the disk full?");
}

void print_result(std::string_view line) { print_text(std::string(line) + '\n'); }

void print_json(const nlohmann::ordered_json& object) { print_result(json_text(object)); }

std::vector<std::string> exchange_current_flags(std::vector<std::string> flags) {
  return std::exchange(current_flags, std::move(flags));
}

std::string flag_suffix(std::string_view setting) {
  std::string flag = "--" + std::string(setting);
  std::ranges::replace(flag, '_', '-');
  return std::ranges::count(current_flags, flag) > 0 ? " (" + flag + ")" : "";
}

std::string describe(const Error& error) {
  return error.what() + flag_suffix(error.setting()) +
         (error.kind() == ErrorKind::device ? " (see asr doctor --self-test)" : "");
}

void print_note(std::string_view message) {
  if (notes_shown) std::cerr << printable(message) + '\n';
}

void print_error(std::string_view message) { std::cerr << "asr: " + printable(message) + '\n'; }

void silence_notes() { notes_shown = false; }

}  // namespace asr::app
