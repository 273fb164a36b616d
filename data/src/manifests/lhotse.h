#pragma once

#include <nlohmann/json_fwd.hpp>

#include "manifests/readers.h"

namespace asr {

bool is_lhotse_cut(const nlohmann::json& object);
/// Adds a manifest row for each supervision of a Lhotse cut.
void read_lhotse_cut(Rows& rows, Index line, const nlohmann::json& cut);

}  // namespace asr
