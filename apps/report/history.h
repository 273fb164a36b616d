#pragma once

#include <filesystem>

#include "report/chart.h"

namespace asr::app {

/// The training curves and the summary that are read from a run's metrics.jsonl and steps.jsonl.
struct History {
  std::vector<Chart> charts;
  double last_step = 1;
  std::string summary;
};

/// Reads a run's logs, even while it is training. Throws, naming the line, if a log is damaged.
History read_history(const std::filesystem::path& run);

}  // namespace asr::app
