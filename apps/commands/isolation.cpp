#include "commands/isolation.h"

#include <memory>

#include "asr/core/check.h"
#include "asr/core/process.h"

namespace asr::app {
namespace {

// Shared memory that a child process writes, and that the parent reads once the child has ended.
struct StepProgress {
  std::size_t finished = 0;
  bool stopped = false;  // True if the child's loop returned, and false if the child crashed.
  bool threw = false;
};

int run_until_failure(std::size_t count, FunctionRef<bool(std::size_t)> step, StepProgress& progress) {
  bool passed = true;
  try {
    for (; passed && progress.finished < count; ++progress.finished) passed = step(progress.finished);
  } catch (...) {
    progress.threw = true;
    throw;
  }
  progress.stopped = true;
  return passed ? 0 : 1;
}

}  // namespace

int run_isolated(std::size_t count, FunctionRef<bool(std::size_t)> step,
                 FunctionRef<void(std::size_t, const std::string&)> crashed) {
  const std::shared_ptr<void> memory = allocate_shared_with_children(sizeof(StepProgress));
  auto* const progress = new (memory.get()) StepProgress;
  bool passed = true;
  while (progress->finished < count) {
    progress->stopped = false;
    const std::optional<ProcessEnd> child = fork_and_wait();
    if (!child) return run_until_failure(count, step, *progress);

    if (progress->threw) return child->was_killed ? 1 : child->code;
    passed &= child->code == 0 && progress->stopped;
    const std::string how =
        fmt::format("{} {}", child->was_killed ? "was killed by signal" : "exited with status", child->code);
    if (!progress->stopped) {
      crashed(progress->finished++, how);
    } else if (child->was_killed) {
      crashed(progress->finished - 1, how + " as it ended");
    }
  }
  return passed ? 0 : 1;
}

}  // namespace asr::app
