#pragma once

// What a file is when it is not audio that we read, and the cure.

#include <string>
#include <string_view>

#include "audio/byte_range.h"

namespace asr {

/// Empty if its first bytes are of no kind that we know.
std::string describe_foreign(const std::string& path, ByteRange bytes);

/// For the rest. `refusal` is the decoder's, if it knew the format.
std::string describe_unreadable(const std::string& path, std::string_view refusal);

}  // namespace asr
