#include "commands/isolation.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>

#include "asr/core/check.h"

namespace asr::app {
namespace {

// Written by a child, and read by the parent once the child has ended.
struct StepProgress {
  std::size_t finished = 0;
  bool stopped = false;  // by returning, as opposed to a crash
  bool threw = false;
};

std::shared_ptr<StepProgress> shared_progress() {
  void* page = mmap(nullptr, sizeof(StepProgress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(page != MAP_FAILED, "could not map shared memory: {}", std::strerror(errno));
  return {new (page) StepProgress, [](StepProgress* progress) { munmap(progress, sizeof *progress); }};
}

int run_until_failure(std::size_t count, FunctionRef<bool(std::size_t)> step, StepProgress& progress) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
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

int wait_for_child(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0)
    require(errno == EINTR, "could not wait for a child process: {}", std::strerror(errno));
  return status;
}

}  // namespace

int run_isolated(std::size_t count, FunctionRef<bool(std::size_t)> step,
                 FunctionRef<void(std::size_t, const std::string&)> crashed) {
  const std::shared_ptr<StepProgress> progress = shared_progress();
  bool passed = true;
  while (progress->finished < count) {
    progress->stopped = false;
    std::fflush(nullptr);
    const pid_t child = fork();
    require(child >= 0, "could not start a child process: {}", std::strerror(errno));
    if (child == 0) return run_until_failure(count, step, *progress);

    const int status = wait_for_child(child);
    if (progress->threw) return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
    passed &= status == 0 && progress->stopped;
    const std::string how = WIFEXITED(status) ? fmt::format("exited with status {}", WEXITSTATUS(status))
                                              : fmt::format("was killed by signal {}", WTERMSIG(status));
    if (!progress->stopped) {
      crashed(progress->finished++, how);
    } else if (WIFSIGNALED(status)) {
      crashed(progress->finished - 1, how + " as it ended");
    }
  }
  return passed ? 0 : 1;
}

}  // namespace asr::app
