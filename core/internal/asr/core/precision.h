#pragma once

// The names of the `Precision` values, as options and messages spell them.

#include <string>
#include <string_view>
#include <vector>

#include "asr/core/context.h"

namespace asr {

/// Returns every name, starting with "auto".
std::vector<std::string> precision_names();
/// Throws, listing the valid names, if `name` is not one of them.
Precision parse_precision(std::string_view name);
std::string_view to_string(Precision precision);

}  // namespace asr
