#include "asr/core/process.h"

#include <cxxabi.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "asr/core/check.h"

namespace asr {

int process_id() { return getpid(); }

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

CoreSet allowed_cores() {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof mask, &mask);
  CoreSet cores;
  for (std::size_t core = 0; core < cores.size(); ++core) cores[core] = CPU_ISSET(core, &mask) != 0;
  return cores;
}

void lower_thread_priority() { setpriority(PRIO_PROCESS, gettid(), PRIO_MAX - 1); }

void set_environment_default(const char* name, const char* value) { setenv(name, value, 0); }

void ignore_file_size_signal() { std::signal(SIGXFSZ, SIG_IGN); }

void kill_process_after(int seconds) { alarm(seconds); }

std::string demangled_name(const std::type_info& type) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : type.name();
}

std::optional<ProcessEnd> fork_and_wait() {
  std::fflush(nullptr);  // Otherwise both processes would write the buffered output.
  const pid_t child = fork();
  require(child >= 0, ErrorKind::io, "could not start a child process: {}", std::strerror(errno));
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return std::nullopt;
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0)
    require(errno == EINTR, ErrorKind::io, "could not wait for a child process: {}", std::strerror(errno));
  return WIFEXITED(status) ? ProcessEnd{false, WEXITSTATUS(status)} : ProcessEnd{true, WTERMSIG(status)};
}

std::shared_ptr<void> allocate_shared_with_children(std::size_t bytes) {
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(data != MAP_FAILED, ErrorKind::io, "could not map shared memory: {}", std::strerror(errno));
  return {data, [bytes](void* owned) { munmap(owned, bytes); }};
}

}  // namespace asr
