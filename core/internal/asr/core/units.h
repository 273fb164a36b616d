#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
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

/// Formats a size for people to read, such as "1.5 GiB".
std::string format_bytes(std::size_t bytes);
/// Formats a duration for people to read, such as "42.0 s", "38.7 min" or "2.1 h".
std::string format_duration(double seconds);

/// Length bucketing: rounds a length up to one of 16 values in each doubling, which adds 2% of padding on
/// average. This limits the number of distinct shapes, for each of which cuDNN must make a new plan.
constexpr std::int64_t coarse_length(std::int64_t length) {
  return round_up<std::int64_t>(
      length, static_cast<std::int64_t>(std::bit_floor((static_cast<std::uint64_t>(length) / 16) | 1U)));
}

}  // namespace asr
