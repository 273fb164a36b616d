#include "csv.h"

#include <algorithm>
#include <array>

#include "asr/core/check.h"

namespace asr {
namespace {

std::string_view without_leading_spaces(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

}  // namespace

bool CsvReader::next(std::vector<std::string>& fields) {
  fields.clear();
  if (rest_.empty()) return false;
  line_ = next_line_;
  for (bool more = true; more;) {
    rest_ = without_leading_spaces(rest_);
    std::string& field = fields.emplace_back();
    if (!rest_.starts_with('"') || !read_quoted(field)) read_plain(field);
    more = rest_.starts_with(separator_);
    rest_.remove_prefix(rest_.empty() ? 0 : 1);
  }
  ++next_line_;
  return true;
}

// False, taking nothing, for a field such as: "yes" he said
bool CsvReader::read_quoted(std::string& field) {
  std::size_t close = rest_.find('"', 1);
  while (close != std::string_view::npos && rest_.substr(close).starts_with("\"\""))
    close = rest_.find('"', close + 2);
  const std::string_view inside = rest_.substr(1, close - 1);
  const Index line_breaks = std::ranges::count(inside, '\n');
  const bool closed = close != std::string_view::npos;
  const std::string_view after =
      closed ? without_leading_spaces(rest_.substr(close + 1)) : std::string_view();
  if (!closed || !(after.empty() || after[0] == separator_ || after[0] == '\n')) {
    require(closed && line_breaks == 0, "{}:{}: a quote opens here and is not closed; close or remove it",
            origin_, next_line_);
    return false;
  }
  for (std::size_t at = 0; at < inside.size(); at += inside[at] == '"' ? 2 : 1) field += inside[at];
  next_line_ += line_breaks;
  rest_ = after;
  return true;
}

void CsvReader::read_plain(std::string& field) {
  const std::array ends{separator_, '\n'};
  const std::string_view raw = rest_.substr(0, rest_.find_first_of(ends.data(), 0, ends.size()));
  field = raw.substr(0, raw.find_last_not_of(' ') + 1);
  rest_.remove_prefix(raw.size());
}

}  // namespace asr
