#pragma once

#include <optional>

namespace asr {

bool stderr_is_terminal();
/// Returns the width of the terminal that shows standard error, or nullopt if the width is unknown.
std::optional<int> terminal_columns();

}  // namespace asr
