#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "manifests/lookahead.h"

namespace asr {

/// Splits CSV records into fields, following RFC 4180. Spaces around a field are trimmed, and a quote that
/// does not enclose a whole field is an ordinary character.
class CsvSplitter {
 public:
  /// Whether a quoted field may contain the separator.
  enum class Quoting : std::uint8_t { nothing, separators };

  CsvSplitter(char separator, Quoting quoting) : separator_(separator), quoting_(quoting) {}
  /// With this constructor a quoted field may also span lines, which are read from `more`. `origin` names the
  /// file in error messages.
  CsvSplitter(char separator, Lookahead& more, std::string origin)
      : separator_(separator), more_(&more), origin_(std::move(origin)) {}

  /// Replaces `fields` with the fields of the record that starts with `line`. Throws if a quote is never
  /// closed.
  void split(std::string_view line, std::vector<std::string>& fields);

 private:
  std::size_t after_spaces(std::size_t at) const;
  /// Returns the position of the quote that closes the one at `at_`, or npos.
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
