#pragma once

#include <string>
#include <string_view>

namespace asr {

/// Converts a language's English name or tag to the code that Whisper uses, so that "German", "de-AT" and
/// "DE" all give "de". An unknown name is only put in lower case.
std::string language_code(std::string_view name);
/// The English name of a code, in lower case. An unknown code is returned as it is.
std::string language_name(std::string_view code);
/// Whether `language_code` gives this code for any name.
bool is_known_language(std::string_view code);

}  // namespace asr
