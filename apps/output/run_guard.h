#pragma once

#include "output/output_guard.h"

namespace asr::app {

/// Throws if a new training run would overwrite files that belong to the user.
void check_run_directory(const std::filesystem::path& run, const OutputGuard& guard);

}  // namespace asr::app
