#include <charconv>
#include <cmath>

#include "asr/core/check.h"
#include "asr/core/limits.h"
#include "manifests/locator.h"
#include "manifests/readers.h"

namespace asr {

Rows::Rows(Manifest& manifest, const std::filesystem::path& file, Wanted wanted)
    : manifest_(manifest),
      file_(std::ssize(manifest.files)),
      first_(manifest.utterances.size()),
      wanted_(wanted) {
  manifest.files.push_back(file.string());
}

void Rows::require_fit(Index line, std::size_t bytes) const {
  require(bytes <= limits::row_bytes,
          "{}:{}: this row is over the limit of {} MiB; put each utterance in a row of its own", name(), line,
          limits::row_bytes / limits::mib);
}

void Rows::add(Index line, Utterance utterance) {
  const Excerpt& excerpt = utterance.excerpt;
  if (wants_audio() && (utterance.audio.empty() || utterance.audio.find('\0') != std::string::npos)) {
    skip(line, "the row names no audio file");
  } else if (wants_audio() && !(excerpt.start >= 0 && excerpt.end > excerpt.start)) {
    skip(line,
         "its times are not a span of seconds; they must be numbers, from 0, with the end after the start");
  } else {
    utterance.place = {file_, line};
    manifest_.utterances.push_back(std::move(utterance));
  }
}

void Rows::skip(Index line, std::string reason) {
  manifest_.skipped.push_back({{file_, line}, std::move(reason)});
}

void Rows::locate(std::span<const std::filesystem::path> bases) const {
  if (wants_audio()) locate_audio(added(), bases);
}

std::vector<std::filesystem::path> Rows::usual_bases() const { return {folder(), "", folder() / ".."}; }

double to_number(std::string_view text) {
  double number = std::nan("");
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, number).ptr == end ? number : std::nan("");
}

std::pair<std::string_view, std::string_view> split_first_word(std::string_view line) {
  constexpr std::string_view blank = " \t";
  const auto from_text = [&](std::string_view text) {
    return text.substr(std::min(text.find_first_not_of(blank), text.size()));
  };
  line = from_text(line.substr(0, line.find_last_not_of(blank) + 1));
  const std::string_view word = line.substr(0, line.find_first_of(blank));
  return {word, from_text(line.substr(word.size()))};
}

}  // namespace asr
