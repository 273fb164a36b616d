#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cases/case.h"

namespace asr::bench {

struct Workload {
  std::string name;
  std::function<cases::Case()> make;
};

std::vector<Workload> workloads();

}  // namespace asr::bench
