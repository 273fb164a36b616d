#include "asr/decoder/punctuation.h"

#include <utf8proc.h>

namespace asr {

bool is_only_punctuation(std::string_view text) {
  constexpr std::u32string_view read_aloud = U"#%&@§";
  if (text.empty()) return false;
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                                     std::ssize(text), &character);
    if (length <= 0 || utf8proc_category_string(character)[0] != 'P' ||
        read_aloud.find(static_cast<char32_t>(character)) != std::u32string_view::npos)
      return false;
    text.remove_prefix(length);
  }
  return true;
}

}  // namespace asr
