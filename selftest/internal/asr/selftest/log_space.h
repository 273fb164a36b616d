#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace asr::selftest {

constexpr double impossible = -std::numeric_limits<double>::infinity();

inline double log_add(double a, double b) {
  return a == impossible ? b : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

}  // namespace asr::selftest
