#pragma once

// The limits that containers, systemd and Slurm set through cgroups, version 1 or 2. Each is the tightest of
// the process's own group and those above it.

#include <filesystem>
#include <optional>

#include "asr/core/memory.h"

namespace asr {

/// `root` holds proc/ and sys/. Nothing means no limit.
std::optional<double> cgroup_cores(const std::filesystem::path& root = "/");
/// The page cache counts as free, since the kernel gives it up.
std::optional<MemoryFigures> cgroup_memory(const std::filesystem::path& root = "/");

}  // namespace asr
