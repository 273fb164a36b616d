#include "asr/core/check.h"

namespace asr {

// The format is split before its arguments are inserted, so a "; " in a file name or in a user's text does
// not start the hint.
Error make_error(ErrorTag tag, fmt::string_view format, fmt::format_args args) {
  constexpr std::string_view separator = "; ";
  const std::string_view pattern(format.data(), format.size());
  const std::string all = fmt::vformat(format, args);
  const std::size_t split = pattern.find(separator);
  if (split == std::string_view::npos) return {tag.kind, all, {}, tag.setting};
  const std::string message = fmt::vformat(pattern.substr(0, split), args);
  return {tag.kind, message, all.substr(message.size() + separator.size()), tag.setting};
}

}  // namespace asr
