#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "asr/core/error.h"
#include "asr/inference/escaping.h"

namespace asr::app {

/// Thrown when standard output cannot be written. It ends the command, since no later result could be
/// printed.
class StandardOutputError : public Error {
 public:
  using Error::Error;
};

/// These three print results on standard output, and throw StandardOutputError if it cannot be written.
void print_text(std::string_view lines);
void print_result(std::string_view line);
void print_json(const nlohmann::ordered_json& object);

/// Sets the flags of the running subcommand, such as "--max-seconds", and returns the previous ones.
std::vector<std::string> exchange_current_flags(std::vector<std::string> flags);
/// Returns " (--max-seconds)" for the setting "max_seconds" if the running subcommand has that flag, and
/// otherwise an empty string.
std::string flag_suffix(std::string_view setting);
/// Formats a library error for the command line: its message, its hint, and the flag that the hint is about.
/// A GPU error also points to `asr doctor`.
std::string describe(const Error& error);

/// These two print a line on standard error.
void print_note(std::string_view message);
void print_error(std::string_view message);
/// Shows a line on a terminal's standard error, in place of the last one. Printing anything else erases it.
void show_status_line(std::string_view line);
void erase_status_line();
/// Makes `print_note` print nothing from now on. Errors are still printed.
void silence_notes();

}  // namespace asr::app
