#include "asr/decoder/path.h"

#include <algorithm>
#include <cmath>

#include "asr/core/check.h"
#include "asr/core/utf8.h"
#include "asr/core/words.h"
#include "asr/decoder/punctuation.h"

namespace asr {
namespace {

// Collects the text of one word, and the emissions that spell it.
class WordBuilder {
 public:
  bool empty() const { return parts_.empty(); }
  // The frame at which the word's speech ends so far.
  Index end() const { return spoken().back()->end; }

  void add(const Emission& emission, std::string_view text) {
    if (text.empty()) return;
    text_ += text;
    parts_.push_back(&emission);
    characters_.insert(characters_.end(), std::ranges::count_if(text, starts_character), &emission);
    if (is_only_punctuation(text)) return;
    if (spoken_end_ == 0) spoken_first_ = parts_.size() - 1;
    spoken_end_ = parts_.size();
  }

  Word word(double frame_seconds) const {
    const std::span<const Emission* const> parts = spoken();
    double log_product = 0;
    for (const Emission* part : parts) log_product += part->log_probability;
    const Index first = parts.front()->first;
    Word made{as_utf8(text_),  // A byte-level model can output invalid UTF-8.
              frame_seconds * static_cast<double>(first),
              frame_seconds * static_cast<double>(std::max(end(), first + 1)),
              std::exp(log_product / static_cast<double>(parts.size()))};
    // These bytes start the characters from U+3000 to U+9FFF.
    const auto starts_wide = [](unsigned char byte) { return byte >= 0xE3 && byte <= 0xE9; };
    if (made.text != text_ || std::ranges::none_of(text_, starts_wide)) return made;
    for (const Emission* own : characters_) {
      made.character_times.push_back(
          {frame_seconds * static_cast<double>(own->first - first),
           frame_seconds * static_cast<double>(std::max(own->end, own->first + 1) - first)});
    }
    return made;
  }

 private:
  // A model may emit a full stop long after its word. Only a word that is all punctuation is timed by it.
  std::span<const Emission* const> spoken() const {
    const std::span<const Emission* const> all = parts_;
    return spoken_end_ == 0 ? all : all.first(spoken_end_).subspan(spoken_first_);
  }

  std::string text_;
  std::vector<const Emission*> parts_;
  std::vector<const Emission*> characters_;  // The emission that starts each character.
  std::size_t spoken_first_ = 0;
  std::size_t spoken_end_ = 0;
};

}  // namespace

Path ending_by(Path path, Index frames) {
  if (!path.empty()) path.back().end = std::min(path.back().end, frames);
  return path;
}

void require_number(double score) {
  require(std::isfinite(score), ErrorKind::numerical,
          "the model's scores are NaN or infinite: its weights are damaged, or its training diverged");
}

Transcript spell(const Path& path, std::span<const std::string> spellings, double frame_seconds,
                 double longest_gap) {
  Transcript transcript;
  WordBuilder word;
  const auto end_word = [&] {
    if (word.empty()) return;
    transcript.words.push_back(word.word(frame_seconds));
    transcript.text += (transcript.words.size() == 1 ? "" : " ") + transcript.words.back().text;
    word = {};
  };
  for (const Emission& emission : path) {
    std::string_view rest = spellings[emission.symbol];
    if (!word.empty() && frame_seconds * static_cast<double>(emission.first - word.end()) > longest_gap &&
        !is_only_punctuation(rest))
      end_word();
    for (std::size_t space = rest.find(' '); space != std::string_view::npos; space = rest.find(' ')) {
      word.add(emission, rest.substr(0, space));
      end_word();
      rest.remove_prefix(space + 1);
    }
    word.add(emission, rest);
  }
  end_word();
  return transcript;
}

}  // namespace asr
