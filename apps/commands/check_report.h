#pragma once

// The report of `asr check`, as text or as JSON.

#include "asr/train/data_check.h"

namespace asr::app {

void print_check(std::span<const Dataset> sets, const ModelDescription& description);
void print_check_as_json(std::span<const Dataset> sets, const ModelDescription& description);

}  // namespace asr::app
