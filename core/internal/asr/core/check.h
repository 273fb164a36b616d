#pragma once

#include <fmt/format.h>

#include <string_view>

#include "asr/core/error.h"
#include "asr/core/sequence.h"

namespace asr {

template <class... Args>
[[noreturn]] void fail(fmt::format_string<const Args&...> format, const Args&... args) {
  throw Error(fmt::format(format, args...));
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
