#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "asr/core/error.h"

namespace asr::app {

/// No later result could be printed either.
class StandardOutputError : public Error {
 public:
  using Error::Error;
};

/// With control characters spelt out, so that a file name cannot break a line or drive a terminal.
std::string printable(std::string_view text);

std::string json_text(const nlohmann::ordered_json& object);

/// Results, on standard output. They throw if it cannot be written.
void print_text(std::string_view lines);
void print_result(std::string_view line);
void print_json(const nlohmann::ordered_json& object);

/// " (--max-seconds)" for the setting "max_seconds", and nothing for none.
std::string flag_suffix(std::string_view setting);
/// The message and the hint, with the flag that the hint is about.
std::string describe(const Error& error);

/// Lines on standard error.
void print_note(std::string_view message);
void print_error(std::string_view message);
/// Only errors are printed from now on.
void silence_notes();

}  // namespace asr::app
