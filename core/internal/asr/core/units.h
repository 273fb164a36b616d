#pragma once

#include <cstddef>
#include <string>

namespace asr {

template <class Integer>
constexpr Integer divide_up(Integer value, Integer divisor) {
  return (value + divisor - 1) / divisor;
}

template <class Integer>
constexpr Integer round_up(Integer value, Integer multiple) {
  return divide_up(value, multiple) * multiple;
}

/// "1.5 GiB".
std::string format_bytes(std::size_t bytes);
/// "42.0 s", "38.7 min" or "2.1 h".
std::string format_duration(double seconds);

}  // namespace asr
