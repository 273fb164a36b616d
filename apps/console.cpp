#include "console.h"

#include <iostream>
#include <nlohmann/json.hpp>

#include "asr/core/check.h"

namespace asr::app {
namespace {

bool notes_shown = true;  // changed only before threads start

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  for (const char byte : text) {
    const auto code = static_cast<unsigned char>(byte);
    if (code < 0x20 || code == 0x7F) {
      shown += fmt::format("\\x{:02X}", code);
    } else {
      shown += byte;
    }
  }
  return shown;
}

std::string json_text(const nlohmann::ordered_json& object) {
  // File names need not be UTF-8.
  return object.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

void print_text(std::string_view lines) {
  std::cout << lines << std::flush;
  require(std::cout.good(), "cannot write to standard output; is the disk full?");
}

void print_result(std::string_view line) { print_text(std::string(line) + '\n'); }

void print_json(const nlohmann::ordered_json& object) { print_result(json_text(object)); }

void print_note(std::string_view message) {
  if (notes_shown) std::cerr << printable(message) + '\n';
}

void print_error(std::string_view message) { std::cerr << "asr: " + printable(message) + '\n'; }

void silence_notes() { notes_shown = false; }

}  // namespace asr::app
