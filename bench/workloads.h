#pragma once

#include <functional>
#include <string>
#include <vector>

#include "asr/selftest/case.h"

namespace asr::bench {

struct Workload {
  std::string name;
  std::function<cases::Case()> make;
  /// A smaller case to check instead, where the reference would take minutes.
  std::function<cases::Case()> make_checked;
};

std::vector<Workload> workloads();

}  // namespace asr::bench
