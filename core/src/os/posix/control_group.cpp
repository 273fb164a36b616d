#include "asr/core/control_group.h"

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

namespace asr {
namespace {

struct ControlGroup {
  std::filesystem::path folder;
  bool is_v2;
};

// Lists the folders of the process's cgroup and its parents. A container sees its own group at the top of the
// hierarchy, so the deeper folders may not exist.
std::vector<ControlGroup> groups_of(const std::filesystem::path& root, const std::string& controller) {
  std::vector<ControlGroup> groups;
  std::ifstream list(root / "proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(list, id, ':') && std::getline(list, controllers, ':') && std::getline(list, path);) {
    const bool is_v2 = controllers.empty();
    if (!is_v2 && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    groups.push_back({root / "sys/fs/cgroup" / (is_v2 ? "" : controller), is_v2});
    for (const std::filesystem::path& part : std::filesystem::path(path).relative_path())
      groups.push_back({groups.back().folder / part, is_v2});
  }
  return groups;
}

std::size_t page_cache_of(const ControlGroup& group) {
  const std::string prefix = group.is_v2 ? "" : "total_";
  std::ifstream statistics(group.folder / "memory.stat");
  std::size_t sum = 0;
  std::string key;
  for (std::size_t bytes = 0; statistics >> key >> bytes;)
    sum += key == prefix + "inactive_file" || key == prefix + "active_file" ? bytes : 0;
  return sum;
}

}  // namespace

std::optional<double> cgroup_cores(const std::filesystem::path& root) {
  std::optional<double> lowest;
  for (const auto& [folder, is_v2] : groups_of(root, "cpu")) {
    double quota = 0;
    double period = 0;
    if (is_v2) {
      std::ifstream(folder / "cpu.max") >> quota >> period;
    } else {
      std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
      std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) lowest = std::min(lowest.value_or(quota / period), quota / period);
  }
  return lowest;
}

std::optional<MemoryFigures> cgroup_memory(const std::filesystem::path& root) {
  // Version 1 reports "no limit" as a huge number.
  constexpr std::size_t unlimited = std::size_t{1} << 60U;
  std::optional<MemoryFigures> tightest;
  for (const ControlGroup& group : groups_of(root, "memory")) {
    std::size_t limit = 0;
    std::ifstream(group.folder / (group.is_v2 ? "memory.max" : "memory.limit_in_bytes")) >> limit;
    if (limit == 0 || limit >= unlimited) continue;
    std::size_t used = 0;
    std::ifstream(group.folder / (group.is_v2 ? "memory.current" : "memory.usage_in_bytes")) >> used;
    used -= std::min(used, page_cache_of(group));
    const MemoryFigures others = tightest.value_or(MemoryFigures{limit, limit});
    tightest = {std::min(others.free, limit - std::min(limit, used)), std::min(others.total, limit)};
  }
  return tightest;
}

}  // namespace asr
