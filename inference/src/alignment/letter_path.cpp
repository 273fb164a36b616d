#include "alignment/letter_path.h"

#include <algorithm>
#include <set>
#include <utility>

#include "asr/core/utf8.h"
#include "asr/core/words.h"
#include "asr/decoder/punctuation.h"

namespace asr {
namespace {

char32_t letter_for(std::string_view character, const TextRules& rules) {
  return decode_utf8(rules.in_case(character, rules.letter_case)).front();
}

bool is_spoken(std::string_view character) { return character != " " && !is_only_punctuation(character); }

}  // namespace

Alphabet letters_of(const Vocabulary& vocabulary, const TextRules& rules) {
  std::set<char32_t> letters{U' '};
  for (const std::string& spelling : vocabulary.spellings()) {
    for (const std::string_view character : characters_of(spelling)) {
      if (is_utf8(character) && is_spoken(character)) letters.insert(letter_for(character, rules));
    }
  }
  return Alphabet(std::u32string(letters.begin(), letters.end()));
}

LetterPath::LetterPath(const Path& labels, std::span<const std::string> spellings, const Alphabet& letters,
                       const TextRules& rules) {
  std::string leading_marks;
  std::string unfinished;  // Byte-level tokens may share a character.
  for (const Emission& label : labels) {
    constexpr std::size_t longest_wait = 12;
    unfinished += spellings[label.symbol];
    if (!is_utf8(unfinished) && unfinished.size() < longest_wait) continue;
    const std::string spelling = as_utf8(std::exchange(unfinished, {}));
    const std::vector<std::string_view> characters = characters_of(spelling);
    const Index count = std::max<Index>(std::ranges::count_if(characters, is_spoken), 1);
    const auto frame_after = [&](Index spoken) {
      return label.first + ((label.end - label.first) * spoken / count);
    };
    Index spoken = 0;
    for (const std::string_view character : characters) {
      if (is_only_punctuation(character)) {
        (written.empty() || written.back().ends_with(' ') ? leading_marks : written.back()) += character;
        continue;
      }
      const Index first = frame_after(spoken);
      spoken += character == " " ? 0 : 1;
      path.push_back({letters.find(letter_for(character, rules)).value_or(0), first, frame_after(spoken),
                      label.log_probability});
      written.push_back(std::exchange(leading_marks, {}).append(character));
    }
  }
}

}  // namespace asr
