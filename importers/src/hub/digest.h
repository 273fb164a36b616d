#pragma once

#include <string>
#include <string_view>

namespace asr::hub {

/// Whether `name` is 40 or 64 hexadecimal digits. The hub identifies a commit or a small file by its Git
/// object id (40 digits), and a large file by its SHA-256 (64 digits).
bool is_digest(std::string_view name);
/// Whether `bytes` have this Git object id or SHA-256.
bool has_digest(std::string_view bytes, std::string_view digest);

}  // namespace asr::hub
