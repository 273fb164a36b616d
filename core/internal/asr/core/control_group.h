#pragma once

// Reads the CPU and memory limits that containers, systemd and Slurm set through Linux cgroups, version 1 or
// 2. Each limit is the tightest among the process's own group and its parent groups.

#include <filesystem>
#include <optional>

#include "asr/core/memory.h"

namespace asr {

/// Returns the CPU quota in cores, or nullopt if there is none. `root` is the folder that has proc/ and sys/.
std::optional<double> cgroup_cores(const std::filesystem::path& root = "/");
/// Returns the memory limit and how much of it is free, or nullopt if there is no limit. The page cache
/// counts as free, since Linux reclaims it on demand.
std::optional<MemoryFigures> cgroup_memory(const std::filesystem::path& root = "/");

}  // namespace asr
