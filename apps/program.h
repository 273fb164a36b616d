#pragma once

#include <span>
#include <string>

namespace asr::app {

/// The whole `asr` program, given the arguments after its name. It prints any error, and returns the exit
/// status.
int run_program(std::span<const std::string> arguments);

}  // namespace asr::app
