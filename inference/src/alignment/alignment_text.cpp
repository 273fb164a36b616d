#include "alignment/alignment_text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "asr/core/check.h"
#include "asr/core/limits.h"
#include "asr/core/words.h"

namespace asr {
namespace {

void require_few_enough_words(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto is_blank = [&](std::size_t i) { return static_cast<unsigned char>(text[i]) <= ' '; };
    count += !is_blank(at) && (at == 0 || is_blank(at - 1)) ? 1 : 0;
  }
  require(count <= limits::aligned_words, "the transcript is over the limit of {} words; align it in parts",
          limits::aligned_words);
}

std::vector<std::u32string> parts_of(std::string_view normalized) {
  std::vector<std::u32string> parts;
  char32_t last = U' ';
  for (const char32_t character : decode_utf8(normalized)) {
    if (character != U' ') {
      if (last == U' ' || is_unspaced(last) || is_unspaced(character)) parts.emplace_back();
      parts.back() += character;
    }
    last = character;
  }
  return parts;
}

// Splits a line into words, keeping a tag of several words, such as [door slams], together.
std::vector<std::string> words_and_tags(std::string_view line) {
  constexpr std::size_t most_words_in_tag = 8;
  const std::vector<std::string_view> words = words_of(line);
  std::vector<std::string> grouped;
  for (std::span<const std::string_view> rest = words; !rest.empty();) {
    const auto near = rest.first(std::min(rest.size(), most_words_in_tag));
    const auto closing = std::ranges::find_if(
        near, [](std::string_view word) { return word.find(']') != std::string_view::npos; });
    const std::size_t count =
        rest[0].find('[') != std::string_view::npos && closing != near.end() ? closing - near.begin() + 1 : 1;
    grouped.push_back(fmt::format("{}", fmt::join(rest.first(count), " ")));
    rest = rest.subspan(count);
  }
  return grouped;
}

bool is_figure(char32_t character) { return character >= U'0' && character <= U'9'; }

class Speller {
 public:
  explicit Speller(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {}

  // A letter that the vocabulary lacks loses its accent, or else is dropped. Returns no labels if over a
  // third of the word would be dropped.
  WordLabels labels_of(std::u32string_view part) {
    std::string spelt;
    std::u32string lacking;
    for (const char32_t character : part) {
      spelt += nearest(character);
      if (nearest(character).empty()) lacking += character;
    }
    if (letters_when_spoken(lacking) > static_cast<double>(part.size()) / 3) return {};
    WordLabels labels = vocabulary_.encode(spelt);
    std::erase_if(labels, [&](std::int32_t label) { return vocabulary_.spellings()[label] == " "; });
    return labels;
  }

 private:
  const std::string& nearest(char32_t character) {
    const auto [known, fresh] = nearest_.try_emplace(character);
    if (!fresh) return known->second;
    const std::string own = encode_utf8({&character, 1});
    for (const std::string& candidate : {own, without_accents(own)}) {
      try {
        vocabulary_.encode(candidate);
        return known->second = candidate;
      } catch (const Error&) {
        continue;
      }
    }
    return known->second;
  }

  const Vocabulary& vocabulary_;
  std::unordered_map<char32_t, std::string> nearest_;
};

}  // namespace

double letters_when_spoken(std::u32string_view text) {
  constexpr double per_figure_or_symbol = 5;
  double letters = 0;
  for (const char32_t character : text)
    letters += is_figure(character) ||
                       std::u32string_view(U"#$%&+=@§°£€").find(character) != std::u32string_view::npos
                   ? per_figure_or_symbol
                   : 1;
  return letters;
}

AlignmentText::AlignmentText(std::string_view text, const Vocabulary& vocabulary, const TextRules& rules) {
  require_few_enough_words(text);
  Speller speller(vocabulary);
  bool has_words = false;
  const auto add_line = [&](std::string_view line) {
    const std::size_t first = words.size();
    for (const std::string& word : words_and_tags(line)) {
      const std::vector<std::u32string> parts = parts_of(rules.normalize(word));
      if (words.size() == first || (!parts.empty() && words.back().parts > 0)) words.emplace_back();
      words.back().text.append(words.back().text.empty() ? "" : " ").append(word);
      words.back().parts += parts.size();
      for (const std::u32string& part : parts) {
        labels.push_back(speller.labels_of(part));
        spoken_letters.push_back(letters_when_spoken(part));
        has_words = true;
      }
    }
    if (words.size() == first || words.back().parts > 0) return;
    words.back().parts = 1;  // a line of only punctuation or tags still gets a time
    labels.emplace_back();
    spoken_letters.push_back(0);
  };
  for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
    end = std::min(text.find('\n', at), text.size());
    add_line(text.substr(at, end - at));
  }
  require(has_words, "the transcript has no words");
}

}  // namespace asr
