#pragma once

#include <span>
#include <vector>

#include "asr/core/text_lines.h"

namespace asr {

/// A line reader whose first 100 lines can be inspected before they are consumed, even if the input is a
/// pipe.
class Lookahead {
 public:
  explicit Lookahead(const std::filesystem::path& path) : lines_(path) {
    constexpr std::size_t most = 100;
    for (std::optional<std::string_view> line; head_.size() < most && (line = lines_.next());)
      head_.emplace_back(*line);
  }

  std::span<const std::string> head() const { return head_; }
  /// Returns the first line that is not blank, or an empty string if all of `head()` is blank.
  std::string_view first_text() const {
    for (const std::string& line : head_) {
      if (line.find_first_not_of(" \t") != std::string::npos) return line;
    }
    return {};
  }

  std::optional<std::string_view> next() {
    if (number_ < std::ssize(head_)) return head_[number_++];
    const std::optional<std::string_view> line = lines_.next();
    number_ = lines_.number();
    return line;
  }
  /// The number of the line that `next` last returned.
  Index number() const { return number_; }

 private:
  TextLines lines_;
  std::vector<std::string> head_;
  Index number_ = 0;
};

}  // namespace asr
