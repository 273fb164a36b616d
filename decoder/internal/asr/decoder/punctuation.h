#pragma once

#include <string_view>

namespace asr {

/// True if the text has only punctuation marks, and at least one. Symbols that are read aloud, such as % and
/// &, are not punctuation, and nor is part of a UTF-8 character.
bool is_only_punctuation(std::string_view text);

}  // namespace asr
