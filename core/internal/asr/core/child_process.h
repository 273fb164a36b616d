#pragma once

#include <array>
#include <cstdint>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include "asr/core/file.h"
#include "asr/core/process.h"

namespace asr {

/// Looks for a program in the absolute folders of PATH.
std::optional<std::filesystem::path> find_program(std::string_view name);

/// Copies bytes into an unnamed file in memory, which a child process can read.
File file_in_memory(const std::string& name, std::string_view contents);

/// Runs a program, without a shell, and reads what it writes. The program inherits no other open file, and
/// ignores Ctrl-C. It is killed when this object is destroyed, or if this process dies.
class ChildProcess {
 public:
  /// The pipes that the program writes to, on its file descriptors 1, 2 and 3.
  enum class Pipe : std::uint8_t { output, errors, extra };

  /// `input` becomes the program's standard input. It has stalled once it has been waited for for
  /// `timeout_seconds`, and has written nothing but errors.
  ChildProcess(const std::filesystem::path& program, std::vector<std::string> arguments, const File& input,
               double timeout_seconds);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  /// Waits for up to a second, and appends what has arrived to `received`. Returns false once all the pipes
  /// are closed. Throws if the program has stalled.
  bool receive();
  /// The bytes that have arrived. The caller removes those that it has used.
  std::string& received(Pipe pipe) { return received_.at(static_cast<std::size_t>(pipe)); }
  /// Waits for the program to end. Call it once, after `receive` has returned false.
  ProcessEnd wait();

 private:
  void read_from(Pipe pipe);
  void count_waiting(double seconds);

  std::string name_;
  double timeout_seconds_;
  double waited_seconds_ = 0;
  std::array<std::optional<File>, 3> pipes_;  // each is empty once the program has closed it
  std::array<std::string, 3> received_;
  int id_ = 0;  // 0 once the program has ended
  // Linux kills the child when the thread that started it ends, so that is a thread of its own.
  std::promise<void> release_parent_;
  std::jthread parent_;
};

}  // namespace asr
