#pragma once

#include <filesystem>
#include <string>

namespace asr {

/// All that `TextLines` reads, with "\n" for every kind of line end.
std::string read_text_file(const std::filesystem::path& path);

}  // namespace asr
