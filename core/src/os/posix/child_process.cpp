#include "asr/core/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "asr/core/check.h"
#include "asr/core/stopwatch.h"
#include "os/posix/file_access.h"

namespace asr {
namespace {

// The descriptors that become a child's 0 to 3.
using ChildDescriptors = std::array<int, 4>;

// This runs in the parent's memory, so it makes only system calls.
[[noreturn]] void become_program(char* const* argv, ChildDescriptors descriptors, pid_t parent) {
  constexpr int count = std::tuple_size_v<ChildDescriptors>;
  bool ready = prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent;
  // They are moved out of the way first, since any of them may be one of 0 to 3.
  for (int& descriptor : descriptors) descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, count);
  for (int number = 0; number < count; ++number) ready = ready && dup2(descriptors[number], number) >= 0;
  close_range(count, ~0U, 0);
  if (ready) execv(argv[0], argv);
  _exit(127);
}

// Returns the child's id, or minus errno. It leaves all signals blocked, in this thread and in the child. So
// a signal that asks a whole job to stop does not end the child while the job still reads from it.
pid_t start_program(char* const* argv, const ChildDescriptors& descriptors) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  const pid_t parent = getpid();
  // fork would copy the page tables of a whole model, and posix_spawn cannot set a parent-death signal.
  const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (child == 0) become_program(argv, descriptors, parent);
  return child > 0 ? child : -errno;
}

}  // namespace

std::optional<std::filesystem::path> find_program(std::string_view name) {
  const char* const path = std::getenv("PATH");
  std::string_view folders = path != nullptr ? path : "/usr/local/bin:/usr/bin:/bin";
  while (!folders.empty()) {
    const std::string_view folder = folders.substr(0, folders.find(':'));
    folders.remove_prefix(std::min(folder.size() + 1, folders.size()));
    std::filesystem::path program = std::filesystem::path(folder) / name;
    if (program.is_absolute() && access(program.c_str(), X_OK) == 0 && !is_folder(program)) return program;
  }
  return std::nullopt;
}

File file_in_memory(const std::string& name, std::string_view contents) {
  const int descriptor = memfd_create("asr", MFD_CLOEXEC);
  if (descriptor < 0) fail_from_errno(name, "copy");
  File file = FileAccess::adopt(name, descriptor);
  file.write(contents);
  return file;
}

ChildProcess::ChildProcess(const std::filesystem::path& program, std::vector<std::string> arguments,
                           const File& input, double timeout_seconds)
    : name_(program.string()), timeout_seconds_(timeout_seconds) {
  ChildDescriptors descriptors{FileAccess::descriptor(input)};
  std::vector<File> write_ends;
  for (std::size_t i = 0; i < pipes_.size(); ++i) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_from_errno(program, "start");
    pipes_[i].emplace(FileAccess::adopt(program, ends[0]));
    write_ends.push_back(FileAccess::adopt(program, ends[1]));
    descriptors[i + 1] = ends[1];
  }
  std::vector<char*> argv{name_.data()};
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  std::promise<pid_t> started;
  std::future<pid_t> id = started.get_future();
  parent_ =
      std::jthread([&, started = std::move(started), released = release_parent_.get_future()]() mutable {
        const pid_t child = start_program(argv.data(), descriptors);
        started.set_value(child);
        if (child > 0) released.wait();
      });
  id_ = id.get();
  require(id_ > 0, ErrorKind::io, "{}: cannot start: {}", name_, std::generic_category().message(-id_));
}

ChildProcess::~ChildProcess() {
  if (id_ > 0 && waitpid(id_, nullptr, WNOHANG) == 0) {
    kill(id_, SIGKILL);
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
  }
  release_parent_.set_value();
}

// Time is counted a second at a time, so that a suspended process does not wake to find its child stalled.
void ChildProcess::count_waiting(double seconds) {
  waited_seconds_ += std::min(seconds, 1.0);
  require(waited_seconds_ < timeout_seconds_, ErrorKind::io, "{} made no progress for {:g} s", name_,
          timeout_seconds_);
}

void ChildProcess::read_from(Pipe pipe) {
  std::optional<File>& file = pipes_.at(static_cast<std::size_t>(pipe));
  if (!file) return;
  const std::optional<std::string> bytes = file->read_available(1U << 16U, 0);
  if (!bytes) return;
  if (bytes->empty()) file.reset();
  if (pipe != Pipe::errors) waited_seconds_ = 0;
  received(pipe) += *bytes;
}

bool ChildProcess::receive() {
  std::vector<pollfd> open;
  for (const std::optional<File>& pipe : pipes_) {
    if (pipe) open.push_back({FileAccess::descriptor(*pipe), POLLIN, 0});
  }
  if (open.empty()) return false;
  const Stopwatch clock;
  poll(open.data(), open.size(), static_cast<int>(1000 * std::min(timeout_seconds_, 1.0)));
  // Errors are read last, so that no output arrives before an error that was written earlier.
  for (const Pipe pipe : {Pipe::output, Pipe::extra, Pipe::errors}) read_from(pipe);
  count_waiting(clock.seconds());
  return true;
}

ProcessEnd ChildProcess::wait() {
  constexpr int pause_ms = 1;
  int status = 0;
  pid_t ended = 0;
  while ((ended = waitpid(id_, &status, WNOHANG)) == 0) {
    poll(nullptr, 0, pause_ms);
    count_waiting(pause_ms / 1000.0);
  }
  id_ = 0;
  require(ended > 0, ErrorKind::io, "cannot tell how {} ended; do not ignore the signal SIGCHLD", name_);
  return WIFEXITED(status) ? ProcessEnd{false, WEXITSTATUS(status)} : ProcessEnd{true, WTERMSIG(status)};
}

}  // namespace asr
