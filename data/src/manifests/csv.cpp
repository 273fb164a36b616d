#include "manifests/csv.h"

#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/limits.h"

namespace asr {

void CsvSplitter::split(std::string_view line, std::vector<std::string>& fields) {
  fields.clear();
  record_ = line;
  for (at_ = 0; at_ <= record_.size(); ++at_) {
    at_ = after_spaces(at_);
    std::string& field = fields.emplace_back();
    if (record_[at_] != '"' || !read_quoted(field)) read_plain(field);
  }
}

std::size_t CsvSplitter::after_spaces(std::size_t at) const {
  return separator_ == ' ' ? at : std::min(record_.find_first_not_of(' ', at), record_.size());
}

std::size_t CsvSplitter::find_closing() {
  const char stop = quoting_ == Quoting::nothing ? separator_ : '"';
  for (std::size_t at = at_ + 1;;) {
    while (at < record_.size() && record_[at] != '"' && record_[at] != stop) ++at;
    if (record_[at] == '"') {
      if (record_[at + 1] != '"') return at;
      at += 2;
      continue;
    }
    const std::optional<std::string_view> line = more_ != nullptr ? more_->next() : std::nullopt;
    if (!line || record_.size() > limits::row_bytes) return std::string::npos;
    record_.append("\n").append(*line);
  }
}

// Reads a quoted field. Returns false and consumes nothing if the quotes enclose only part of the field, as
// in: "yes" he said
bool CsvSplitter::read_quoted(std::string& field) {
  const Index first_line = more_ != nullptr ? more_->number() : 0;
  const std::size_t close = find_closing();
  const std::size_t after = close == std::string::npos ? close : after_spaces(close + 1);
  if (after == std::string::npos || (after < record_.size() && record_[after] != separator_)) {
    require(more_ == nullptr || more_->number() == first_line,
            "{}:{}: a quote opens here and is not closed; close or remove it", origin_, first_line);
    return false;
  }
  for (std::size_t at = at_ + 1; at < close; at += record_[at] == '"' ? 2 : 1) field += record_[at];
  at_ = after;
  return true;
}

void CsvSplitter::read_plain(std::string& field) {
  const std::size_t end = std::min(record_.find(separator_, at_), record_.size());
  const std::string_view raw = std::string_view(record_).substr(at_, end - at_);
  field = raw.substr(0, raw.find_last_not_of(' ') + 1);
  at_ = end;
}

}  // namespace asr
