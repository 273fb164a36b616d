#pragma once

#include <filesystem>

#include "report/chart.h"

namespace asr::app {

/// What a run's logs say.
struct History {
  std::vector<Chart> charts;
  double last_step = 1;
  std::string summary;
};

/// The run may still be going. Throws, naming the line, if a log is damaged.
History read_history(const std::filesystem::path& run);

}  // namespace asr::app
