#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "asr/core/file.h"

namespace asr::test {

using Arguments = std::vector<std::string>;

inline Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

struct Outcome {
  int status;  ///< The exit status, or minus the signal's number if a signal ended the program.
  std::string out;
  std::string err;
};

/// Owns a POSIX file descriptor, for tests that need more than `File` offers.
class Descriptor {
 public:
  /// Takes the result of a call such as open(2), and throws if that call failed.
  explicit Descriptor(int number);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

/// Runs the asr program in a child process, and captures its output.
class Program {
 public:
  /// `input` is sent to standard input through a pipe, and must fit the pipe's buffer. If `errors_to` is a
  /// file descriptor, standard error goes there instead of being captured.
  explicit Program(const Arguments& arguments, const std::string& input = {}, int errors_to = -1,
                   const std::string& executable = ASR_PROGRAM);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  void signal(int number) const;
  /// Waits until `text` appears on standard error. Returns false if the program ends first.
  bool wait_for_message(const std::string& text) const;
  /// Returns what the program has written to standard error so far.
  std::string errors() const;
  Outcome wait();

 private:
  Descriptor out_;
  Descriptor err_;
  pid_t id_ = 0;
};

/// Sets an environment variable for this process and those that it starts, until the end of the scope.
class Variable {
 public:
  Variable(std::string name, const std::string& value);
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable();

 private:
  std::string name_;
  std::optional<std::string> earlier_;
};

inline Outcome run_asr(const Arguments& arguments, const std::string& input = {}) {
  return Program(arguments, input).wait();
}

/// Runs the program with its standard error on a pseudo-terminal. `err` is what the terminal received.
Outcome run_asr_on_terminal(const Arguments& arguments);

}  // namespace asr::test
