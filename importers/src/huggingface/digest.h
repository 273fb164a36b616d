#pragma once

#include <string>
#include <string_view>

namespace asr::huggingface {

/// The hub names a small file by its Git object id, of 40 hexadecimal digits, and a large one by its SHA-256,
/// of
/// 64. A commit's name has 40 too.
bool is_digest(std::string_view name);
bool has_digest(std::string_view bytes, std::string_view digest);

}  // namespace asr::huggingface
