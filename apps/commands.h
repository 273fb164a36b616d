#pragma once

#include "options/command_line.h"

namespace asr::app {

/// Runs a command line, given without the program's name, and returns the exit status. A usage error is
/// printed and gives status 2; any other failure is thrown.
int run_command(std::span<const std::string> arguments);

/// Each of these defines one subcommand's options, and returns the function that runs it after parsing.
Action define_check(Options& options);
Action define_train(Options& options);
Action define_decode(Options& options);
Action define_eval(Options& options);
Action define_report(Options& options);
Action define_align(Options& options);
Action define_segment(Options& options);
Action define_serve(Options& options);
Action define_splice(Options& options);
Action define_lm_build(Options& options);
Action define_lm_score(Options& options);
Action define_lm_tune(Options& options);
Action define_info(Options& options);
Action define_convert(Options& options);
Action define_doctor(Options& options);

}  // namespace asr::app
