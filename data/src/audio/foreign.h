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

/// Throws if a pipe's first bytes are plainly text, so that it is not read to an end that may never come.
void refuse_text(const std::string& path, std::string_view start);

/// Whether it starts as a sound or video file does, of a kind that asr reads or not.
bool has_media_signature(ByteRange bytes);

}  // namespace asr
