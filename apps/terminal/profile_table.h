#pragma once

#include "asr/core/profile.h"

namespace asr::app {

/// Prints the table of --profile on standard error. `title` names the unit of work, such as a training step.
void print_profile(const Profile::Summary& summary, std::string_view title);

}  // namespace asr::app
