#pragma once

#include <string>
#include <string_view>

namespace asr {

/// Converts a language's English name or tag to the code that Whisper uses, so that "German", "de-AT" and
/// "DE" all give "de". An unknown name is only put in lower case.
std::string language_code(std::string_view name);

}  // namespace asr
