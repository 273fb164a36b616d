#include "support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <utility>

namespace asr::test {
namespace {

// The file is opened again, so that reading does not move the offset at which the program writes.
std::string contents_of(const Descriptor& file) {
  return read_file("/proc/self/fd/" + std::to_string(file.number()));
}

}  // namespace

Descriptor::Descriptor(int number) : number_(number) {
  if (number < 0) throw std::runtime_error("cannot open a file descriptor");
}

Descriptor::~Descriptor() { close(number_); }

Program::Program(const Arguments& arguments, const std::string& input, int errors_to,
                 const std::string& executable)
    : out_(memfd_create("out", MFD_CLOEXEC)), err_(memfd_create("err", MFD_CLOEXEC)) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0 ||
      write(ends[1], input.data(), input.size()) != std::ssize(input)) {
    throw std::runtime_error("the input does not fit a pipe");
  }
  close(ends[1]);

  Arguments words = Arguments{executable} + arguments;
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out_.number(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors_to >= 0 ? errors_to : err_.number(), STDERR_FILENO);
  const int failure = posix_spawn(&id_, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[0]);
  if (failure != 0) throw std::runtime_error("cannot start " + executable);
}

Program::~Program() {
  if (id_ == 0) return;
  signal(SIGKILL);
  waitpid(id_, nullptr, 0);
}

void Program::signal(int number) const {
  if (id_ > 0) kill(id_, number);
}

bool Program::wait_for_message(const std::string& text) const {
  while (true) {
    siginfo_t ended{};
    waitid(P_PID, id_, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (contents_of(err_).find(text) != std::string::npos) return true;
    if (ended.si_pid != 0) return false;
    usleep(500);
  }
}

std::string Program::errors() const { return contents_of(err_); }

Outcome Program::wait() {
  int status = 0;
  waitpid(std::exchange(id_, 0), &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), contents_of(out_), contents_of(err_)};
}

Variable::Variable(std::string name, const std::string& value) : name_(std::move(name)) {
  if (const char* earlier = std::getenv(name_.c_str())) earlier_ = earlier;
  setenv(name_.c_str(), value.c_str(), 1);
}

Variable::~Variable() {
  if (earlier_) {
    setenv(name_.c_str(), earlier_->c_str(), 1);
  } else {
    unsetenv(name_.c_str());
  }
}

Outcome run_asr_on_terminal(const Arguments& arguments) {
  const Descriptor terminal(open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (unlockpt(terminal.number()) != 0) throw std::runtime_error("cannot open a pseudo-terminal");
  const Variable kind("TERM", "xterm");
  std::optional<Descriptor> screen(std::in_place,
                                   open(ptsname(terminal.number()), O_RDWR | O_NOCTTY | O_CLOEXEC));
  Program program(arguments, "", screen->number());
  screen.reset();
  std::string shown;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; count >= 0; count = read(terminal.number(), buffer.data(), buffer.size()))
    shown.append(buffer.data(), count);
  Outcome outcome = program.wait();
  outcome.err = shown;
  return outcome;
}

}  // namespace asr::test
