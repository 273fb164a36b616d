#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "asr/core/shape.h"

namespace asr {

/// Splits text with "\n" line ends into records, as RFC 4180 does. Fields lose the spaces around them, and a
/// quote that does not enclose a whole field is an ordinary character.
class CsvReader {
 public:
  /// `origin` names the text in errors.
  CsvReader(std::string_view text, char separator, std::string origin, Index first_line = 1)
      : rest_(text), separator_(separator), origin_(std::move(origin)), next_line_(first_line) {}

  /// False at the end. Throws on a quote that is never closed.
  bool next(std::vector<std::string>& fields);
  /// Where the last record began.
  Index line() const { return line_; }

 private:
  bool read_quoted(std::string& field);
  void read_plain(std::string& field);

  std::string_view rest_;
  char separator_;
  std::string origin_;
  Index next_line_;
  Index line_ = 0;
};

}  // namespace asr
