#pragma once

#include <cstddef>
#include <string>

#include "asr/core/function_ref.h"

namespace asr::app {

/// Runs steps 0 to `count` - 1 in a child process, and starts a new child after each step that fails. This is
/// needed because a CUDA error such as an illegal address lasts for the life of a process, and would fail all
/// the later steps.
///
/// `step` returns whether it passed. `crashed` is called for a step that ended its process, with a reason
/// such as "was killed by signal 11". An exception from `step` ends the whole run.
///
/// This function forks, so the caller must have started neither threads nor CUDA. Like `fork`, it also
/// returns in each child, and the caller must exit with the status that it returns.
int run_isolated(std::size_t count, FunctionRef<bool(std::size_t step)> step,
                 FunctionRef<void(std::size_t step, const std::string& how)> crashed);

}  // namespace asr::app
