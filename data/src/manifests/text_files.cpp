// Reads transcripts that are stored in separate text files, either beside each clip or named in a manifest
// row.

#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/data/audio_names.h"
#include "asr/data/subtitle_file.h"
#include "asr/data/text_file.h"
#include "manifests/locator.h"
#include "manifests/readers.h"

namespace asr {
namespace {

// LibriTTS uses .normalized.txt, and the Montreal Forced Aligner uses .lab.
constexpr std::array<std::string_view, 7> transcript_endings{
    ".normalized.txt", ".txt", ".TXT", ".lab", ".srt", ".SRT", ".vtt"};

std::optional<std::string> transcript_beside(const std::filesystem::path& clip) {
  for (const std::string& stem : {(clip.parent_path() / clip.stem()).string(), clip.string()}) {
    for (const std::string_view ending : transcript_endings) {
      std::string path = stem + std::string(ending);
      if (std::error_code missing; std::filesystem::is_regular_file(path, missing)) return path;
    }
  }
  return std::nullopt;
}

std::string read_transcript(const std::string& path) {
  const std::string contents = read_text_file(path);
  const SubtitleFile subtitles(contents);
  return subtitles.has_times() ? subtitles.speech() : contents;
}

bool names_text_file(std::string_view transcript) {
  return std::ranges::any_of(transcript_endings,
                             [&](std::string_view ending) { return transcript.ends_with(ending); });
}

}  // namespace

bool read_clip_and_text_pairs(const std::filesystem::path& folder, Manifest& manifest, Wanted wanted) {
  const std::vector<std::string> clips = files_under(folder, &is_recording);
  if (std::ranges::none_of(clips,
                           [](const std::string& clip) { return transcript_beside(clip).has_value(); }))
    return false;
  for (const std::string& clip : clips) {
    const std::optional<std::string> text_file = transcript_beside(clip);
    Rows rows(manifest, text_file.value_or(clip), wanted);
    try {
      require(text_file || !rows.wants_text(),
              "has no transcript; put a .txt file of the same name beside it");
      rows.add(1, {clip, text_file && rows.wants_text() ? read_transcript(*text_file) : ""});
    } catch (const Error& error) {
      rows.skip(1, error.what());
    }
  }
  return true;
}

std::vector<std::string> read_named_transcripts(std::span<Utterance> rows,
                                                std::span<const std::filesystem::path> bases,
                                                std::vector<std::string>& files) {
  // Transcript paths are wrapped as utterances, so that `locate_audio` can resolve them.
  std::vector<Utterance> named;
  for (const Utterance& row : rows) {
    if (names_text_file(row.text)) named.push_back({row.text});
  }
  locate_audio(named, bases);
  std::vector<std::string> faults(rows.size());
  auto located = named.begin();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::string& text = rows[i].text;
    const bool is_one_word = text.find(' ') == std::string::npos;
    if (is_one_word && has_audio_extension(text) && text.find('/') != std::string::npos)
      faults[i] = "the transcript is the path of a recording; check the header's columns";
    if (!names_text_file(text)) continue;
    const std::string& path = (located++)->audio;
    // A sentence that merely ends in a file name is an ordinary transcript.
    if (std::error_code missing; !is_one_word && !std::filesystem::exists(path, missing)) continue;
    try {
      text = read_transcript(path);
      files.push_back(path);
    } catch (const Error& error) {
      faults[i] = error.what();
    }
  }
  return faults;
}

}  // namespace asr
