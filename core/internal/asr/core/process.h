#pragma once

// Queries and settings for the current process and thread, and child processes.

#include <bitset>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <typeinfo>

namespace asr {

int process_id();
std::string host_name();

/// A set of CPU cores, with one bit for each core. It can be copied as raw bytes.
using CoreSet = std::bitset<1024>;
/// Returns the cores that the calling thread may run on (its CPU affinity mask).
CoreSet allowed_cores();

/// Gives the calling thread the lowest scheduling priority, for the rest of its life.
void lower_thread_priority();
/// Sets an environment variable unless it is already set. Call it before any thread starts.
void set_environment_default(const char* name, const char* value);
/// Makes a write past the file size limit (ulimit -f) fail with an error, instead of ending the process.
void ignore_file_size_signal();
/// Has the operating system end this process after a delay, even if all its threads are blocked.
void kill_process_after(int seconds);

/// Returns the C++ name of a type, with its namespaces.
std::string demangled_name(const std::type_info& type);

/// Describes how a child process ended.
struct ProcessEnd {
  bool was_killed = false;  ///< True if a signal ended the process.
  int code = 0;             ///< The signal's number if the process was killed, and otherwise its exit status.
};

/// Forks the process. In the child it returns nullopt at once. In the parent it waits for the child, and
/// returns how the child ended. The child is killed if the parent dies. No thread may have been started.
std::optional<ProcessEnd> fork_and_wait();
/// Allocates zeroed memory that stays shared between this process and the children that it forks later.
std::shared_ptr<void> allocate_shared_with_children(std::size_t bytes);

}  // namespace asr
