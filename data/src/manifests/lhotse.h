#pragma once

#include <nlohmann/json_fwd.hpp>

#include "manifests/readers.h"

namespace asr {

bool is_lhotse_cut(const nlohmann::json& object);
/// Adds a row for each of the cut's supervisions.
void read_lhotse_cut(Rows& rows, Index line, const nlohmann::json& cut);

}  // namespace asr
