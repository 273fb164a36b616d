#pragma once

// Recognises files that are not in a supported audio format, and tells the user what to do about them.

#include <string>
#include <string_view>

#include "audio/byte_range.h"

namespace asr {

/// Throws if the file starts like a known format that cannot be decoded, such as MP4, a ZIP archive or text.
void refuse_unsupported_format(const std::string& path, ByteRange bytes);
/// Throws the error for a file that no decoder accepted. `reason` is the decoder's message, or empty if no
/// decoder recognised the format.
[[noreturn]] void refuse_unreadable(const std::string& path, std::string_view reason);

/// Throws if a pipe's first bytes are clearly text, so that a possibly endless pipe is not read to its end.
void refuse_text(const std::string& path, std::string_view start);

/// True if the bytes start with the signature of an audio or video format, whether or not it is supported.
bool has_media_signature(ByteRange bytes);

}  // namespace asr
