#include "asr/data/tokens.h"

#include <algorithm>

#include "asr/core/check.h"
#include "asr/data/text.h"

namespace asr {

Tokens::Tokens(std::vector<std::string> spellings) : spellings_(std::move(spellings)) {
  for (std::int32_t label = 0; label < std::ssize(spellings_); ++label) {
    const std::string& spelling = spellings_[label];
    require(!decode_utf8(spelling).empty(), "token {} is empty", label);
    if (is_tag(spelling)) continue;
    classes_.emplace(spelling, label);
    longest_ = std::max(longest_, spelling.size());
  }
}

bool Tokens::is_tag(std::string_view spelling) {
  return spelling.size() > 2 && ((spelling.starts_with('<') && spelling.ends_with('>')) ||
                                 (spelling.starts_with('[') && spelling.ends_with(']')));
}

std::optional<Alphabet> Tokens::as_alphabet() const {
  std::u32string symbols;
  for (const std::string& spelling : spellings_) {
    if (is_tag(spelling)) continue;
    const std::u32string unit = decode_utf8(spelling);
    if (unit.size() > 1) return std::nullopt;
    if (symbols.find(unit) == std::u32string::npos) symbols += unit;
  }
  return Alphabet(symbols);
}

std::vector<std::int32_t> Tokens::encode(std::string_view text) const {
  std::vector<std::int32_t> labels;
  while (!text.empty()) {
    std::string_view unit = text.substr(0, longest_);
    while (!unit.empty() && !classes_.contains(unit)) unit.remove_suffix(1);
    if (unit.empty())
      fail("{} is not among the model's tokens; spell it out", describe_character(decode_utf8(text).front()));
    labels.push_back(classes_.find(unit)->second);
    text.remove_prefix(unit.size());
  }
  return labels;
}

}  // namespace asr
