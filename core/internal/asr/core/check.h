#pragma once

#include <fmt/format.h>

#include <string_view>

#include "asr/core/error.h"
#include "asr/core/sequence.h"

namespace asr {

/// An error's kind, and the option that its hint is about. See `Error`.
struct ErrorTag {
  constexpr ErrorTag(ErrorKind error_kind, std::string_view option = {})
      : kind(error_kind), setting(option) {}

  ErrorKind kind;
  std::string_view setting;
};

/// Invalid input that another value of this option would cure. The message must not name a flag: the command
/// line adds that.
constexpr ErrorTag for_setting(std::string_view option) { return {ErrorKind::invalid_input, option}; }

/// In the format, the first "; " ends the message and starts the hint.
Error make_error(ErrorTag tag, fmt::string_view format, fmt::format_args args);

/// The text of a format string. fmt has changed how that is asked for.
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

/// Throws unless `tensor`, which `op` knows as `name`, is of this shape and type and on the context's device.
void require_tensor(const Context& ctx, std::string_view op, std::string_view name, const Tensor& tensor,
                    const Shape& shape, DType type = DType::f32);
/// Throws unless the values are [batch, time, width] of this type on the context's device and the lengths fit
/// them.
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
