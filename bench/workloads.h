#pragma once

#include <functional>
#include <string>
#include <vector>

#include "asr/selftest/case.h"

namespace asr::bench {

struct Workload {
  std::string name;
  std::function<selftest::Case()> make;
  /// A smaller case for the correctness check, when the reference would take minutes at full size.
  std::function<selftest::Case()> make_checked;
};

std::vector<Workload> workloads();

}  // namespace asr::bench
