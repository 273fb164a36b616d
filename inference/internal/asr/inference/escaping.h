#pragma once

// Keeps users' text from being interpreted by the terminal or the file format that it is written to.

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace asr {

/// Replaces control characters by \xNN escapes, so that a file name cannot break a line or control a
/// terminal.
std::string printable(std::string_view text);

/// Serialises JSON on one line, replacing invalid UTF-8 and escaping terminal control characters.
std::string json_text(const nlohmann::ordered_json& object);

}  // namespace asr
