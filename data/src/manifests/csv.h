#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "manifests/lookahead.h"

namespace asr {

/// Splits records into fields, as RFC 4180 does. Fields lose the spaces around them, and a quote that does
/// not enclose a whole field is an ordinary character.
class CsvSplitter {
 public:
  /// What a quoted field may hold beside text.
  enum class Quoting : std::uint8_t { nothing, separators };

  CsvSplitter(char separator, Quoting quoting) : separator_(separator), quoting_(quoting) {}
  /// Line ends too, for which it takes `more` lines. `origin` names them in errors.
  CsvSplitter(char separator, Lookahead& more, std::string origin)
      : separator_(separator), more_(&more), origin_(std::move(origin)) {}

  /// Throws on a quote that is never closed.
  void split(std::string_view line, std::vector<std::string>& fields);

 private:
  std::size_t after_spaces(std::size_t at) const;
  /// The quote that matches the one at `at_`, or npos.
  std::size_t find_closing();
  bool read_quoted(std::string& field);
  void read_plain(std::string& field);

  char separator_;
  Quoting quoting_ = Quoting::separators;
  Lookahead* more_ = nullptr;
  std::string origin_;
  std::string record_;
  std::size_t at_ = 0;
};

}  // namespace asr
