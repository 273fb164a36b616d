#pragma once

// Tells from its first bytes whether a file is a recording, and explains why one cannot be read.

#include <string>
#include <string_view>

#include "audio/byte_range.h"

namespace asr {

/// True if the bytes start with the signature of an audio or video format.
bool has_media_signature(ByteRange bytes);
/// True if they start like one of the common formats that only FFmpeg reads.
bool needs_ffmpeg(ByteRange bytes);

/// Throws if the file is something that is given as audio by mistake, such as a ZIP archive or text.
void refuse_if_not_audio(const std::string& path, ByteRange bytes);
/// Throws if a pipe's first bytes are clearly text, so that a possibly endless pipe is not read to its end.
void refuse_text(const std::string& path, std::string_view start);
/// Throws the error for a file that no decoder accepted. `reason` is a decoder's message, or empty if the
/// format was not recognised.
[[noreturn]] void refuse_unreadable(const std::string& path, ByteRange bytes, std::string_view reason);

/// A command that converts the file to WAV, for the user to paste.
std::string ffmpeg_command(const std::string& path, std::string_view input_options = "");

}  // namespace asr
