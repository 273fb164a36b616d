#pragma once

#include <filesystem>
#include <string>

namespace asr {

/// Reads a whole text file (UTF-8 or UTF-16, plain or gzip) as UTF-8, with every line ending converted to
/// "\n".
std::string read_text_file(const std::filesystem::path& path);

}  // namespace asr
