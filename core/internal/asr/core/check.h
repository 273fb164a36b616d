#pragma once

#include <fmt/format.h>

#include <string_view>

#include "asr/core/error.h"
#include "asr/core/sequence.h"

namespace asr {

/// An error's kind, and the name of the option that its hint is about. See `Error`.
struct ErrorTag {
  constexpr ErrorTag(ErrorKind error_kind, std::string_view option = {})
      : kind(error_kind), setting(option) {}

  ErrorKind kind;
  std::string_view setting;
};

/// Tags an error as invalid input that another value of this option would fix. The message must not name a
/// command-line flag, because the command line appends the flag itself.
constexpr ErrorTag for_setting(std::string_view option) { return {ErrorKind::invalid_input, option}; }

/// Builds an Error from a format string, in which the first "; " ends the message and starts the hint.
Error make_error(ErrorTag tag, fmt::string_view format, fmt::format_args args);

/// Returns the text of a format string. The way to get it differs between versions of fmt.
template <class Format>
constexpr fmt::string_view view_of(const Format& format) {
  if constexpr (requires { format.get(); }) {
    return format.get();
  } else {
    return format;
  }
}

/// Throws an Error. In the format, the first "; " ends the message and starts the hint.
template <class... Args>
[[noreturn]] void fail(ErrorTag tag, fmt::format_string<const Args&...> format, const Args&... args) {
  throw make_error(tag, view_of(format), fmt::make_format_args(args...));
}

template <class... Args>
[[noreturn]] void fail(fmt::format_string<const Args&...> format, const Args&... args) {
  fail<Args...>(ErrorKind::invalid_input, format, args...);
}

template <class... Args>
void require(bool condition, ErrorTag tag, fmt::format_string<const Args&...> format, const Args&... args) {
  if (!condition) fail<Args...>(tag, format, args...);
}

template <class... Args>
void require(bool condition, fmt::format_string<const Args&...> format, const Args&... args) {
  if (!condition) fail<Args...>(format, args...);
}

/// Throws unless `tensor` has this shape and type and is on the context's device. The message calls it the
/// argument `name` of the op `op`.
void require_tensor(const Context& ctx, std::string_view op, std::string_view name, const Tensor& tensor,
                    const Shape& shape, DType type = DType::f32);
/// Throws unless the sequence's values have shape [batch, time, width] and this type, are on the context's
/// device, and agree with its lengths.
void require_sequence(const Context& ctx, std::string_view op, const Sequence& sequence,
                      DType type = DType::f32);

}  // namespace asr

template <>
struct fmt::formatter<asr::Shape> {
  static constexpr auto parse(fmt::format_parse_context& spec) { return spec.begin(); }
  static auto format(const asr::Shape& shape, fmt::format_context& out) {
    return fmt::format_to(out.out(), "{}", asr::to_string(shape));
  }
};
