#pragma once

#include <filesystem>
#include <string>

namespace asr {

/// A UTF-8 or UTF-16 file as UTF-8, with no byte-order mark and "\n" for every kind of line end.
/// Anything else is an error that names the line.
std::string read_text_file(const std::filesystem::path& path);

}  // namespace asr
