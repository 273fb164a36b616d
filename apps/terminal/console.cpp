#include "terminal/console.h"

#include <algorithm>
#include <atomic>
#include <iostream>
#include <nlohmann/json.hpp>
#include <utility>

#include "asr/core/check.h"

namespace asr::app {
namespace {

// These two variables change only while the program has no other threads at work.
bool notes_shown = true;
std::vector<std::string> current_flags;

std::atomic<bool> status_line_shown = false;

}  // namespace

void print_text(std::string_view lines) {
  erase_status_line();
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
  std::string text = error.what() + flag_suffix(error.setting());
  if (error.kind() == ErrorKind::device) text += " (see asr doctor --self-test)";
  if (error.setting() == "max_skipped_share") text += "; asr check lists every skipped row with its reason";
  return text;
}

void print_note(std::string_view message) {
  erase_status_line();
  if (notes_shown) std::cerr << printable(message) + '\n';
}

void print_error(std::string_view message) {
  erase_status_line();
  std::cerr << "asr: " + printable(message) + '\n';
}

void show_status_line(std::string_view line) {
  std::cerr << "\r" + std::string(line) + "\x1B[K";
  status_line_shown = true;
}

void erase_status_line() {
  if (status_line_shown.exchange(false)) std::cerr << "\r\x1B[K";
}

void silence_notes() { notes_shown = false; }

}  // namespace asr::app
