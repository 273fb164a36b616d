#pragma once

#include <cstddef>
#include <string>

#include "asr/core/function_ref.h"

namespace asr::app {

/// Runs steps 0 to `count` - 1 in a child process, and starts another child after each step that fails. A
/// CUDA error such as an illegal address lasts for the life of a process, and would fail all the later steps.
///
/// `step` returns whether it passed. `crashed` is told of a step that ended its process, and how: "was killed
/// by signal 11". An exception from `step` ends the whole run.
///
/// It forks, so the caller must have started neither threads nor CUDA. As `fork` does, it returns in the
/// children too, and the caller must exit with the status that it returns.
int run_isolated(std::size_t count, FunctionRef<bool(std::size_t step)> step,
                 FunctionRef<void(std::size_t step, const std::string& how)> crashed);

}  // namespace asr::app
