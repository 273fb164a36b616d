#pragma once

#include "asr/core/profile.h"

namespace asr::app {

/// On standard error. `title` says what one step is.
void print_profile(const Profile::Summary& summary, std::string_view title);

}  // namespace asr::app
