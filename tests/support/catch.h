#pragma once

// Includes Catch2 version 2 or 3, and defines helpers that work with both.

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "asr/core/error.h"

namespace asr::test {

/// Returns the message of the Error that `action` throws, or "no error" if it throws none.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

/// A matcher: `CHECK(text == Mentions{"a", "b"})` passes if the text contains every part, and prints the text
/// if it fails.
struct Mentions {
  Mentions(std::initializer_list<std::string> wanted) : parts(wanted) {}
  std::vector<std::string> parts;

  friend bool operator==(const std::string& text, const Mentions& mentions) {
    bool all = true;
    for (const std::string& part : mentions.parts) all = all && text.find(part) != std::string::npos;
    return all;
  }
  friend std::ostream& operator<<(std::ostream& out, const Mentions& mentions) {
    for (const std::string& part : mentions.parts) out << "<" << part << ">";
    return out;
  }
};

/// Returns the largest absolute difference between two arrays. It is NaN if either has a NaN or their sizes
/// differ, so that any tolerance check fails.
template <class A, class B>
double largest_difference(const A& a, const B& b) {
  double largest = a.size() == b.size() ? 0 : std::nan("");
  for (std::size_t i = 0; i < a.size() && !std::isnan(largest); ++i) {
    const double difference = std::abs(static_cast<double>(a[i]) - static_cast<double>(b[i]));
    if (!(difference <= largest)) largest = difference;
  }
  return largest;
}

}  // namespace asr::test
