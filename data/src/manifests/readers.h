#pragma once

// The reader of each manifest format, and the code that they share.

#include <array>

#include "asr/core/function_ref.h"
#include "asr/core/parse.h"
#include "asr/data/manifest.h"
#include "manifests/columns.h"
#include "manifests/lookahead.h"

namespace asr {

/// The accepted names of the audio and transcript columns (or JSON keys), in order of preference.
constexpr std::array<std::string_view, 11> audio_names{
    "wav_filename", "audio_filepath",  "path",  "audio_file", "audio_path", "filename",
    "file_name",    "audio_file_name", "audio", "wav",        "file"};
constexpr std::array<std::string_view, 4> text_names{"transcript", "sentence", "text", "transcription"};
constexpr std::array<std::string_view, 5> speaker_names{"speaker", "speaker_id", "client_id", "spk",
                                                        "spk_id"};

/// Collects the rows of one manifest file, and adds them to a `Manifest`.
class Rows {
 public:
  Rows(Manifest& manifest, const std::filesystem::path& file, Wanted wanted,
       SplitChoice split = {std::string(every_split)});

  bool wants_audio() const { return wanted_ != Wanted::text; }
  bool wants_text() const { return wanted_ != Wanted::audio; }
  const std::string& name() const { return manifest_.files[file_]; }
  std::filesystem::path folder() const { return std::filesystem::path(name()).parent_path(); }

  void require_fit(Index line, std::size_t bytes) const;
  /// Adds a row. Its audio path stays as written until `finish` resolves it.
  void add(Index line, Utterance utterance);
  /// Adds a row with segment times and a channel. `seconds` looks up a time by column or key name. With
  /// `ends_at_duration` (NeMo's JSON), a duration without a start still ends the segment; in CSV and TSV such
  /// a duration is ignored.
  void add(Index line, Utterance utterance, FunctionRef<std::optional<double>(std::string_view)> seconds,
           std::string channel, bool ends_at_duration);
  /// Sets the split of the next row that is added or skipped.
  void set_split(std::string_view split) { next_split_ = splits_.add(split); }
  void skip(Index line, std::string reason);
  /// Resolves the audio paths, times, channels and split. `bases` are the folders that relative paths may
  /// start from, in order of preference.
  void finish(std::span<const std::filesystem::path> bases);
  /// Returns the default bases for relative paths: the manifest's folder, the working directory, and the
  /// parent of the manifest's folder.
  std::vector<std::filesystem::path> usual_bases() const;

 private:
  void note(const std::string& text);
  void keep_chosen_split();

  Manifest& manifest_;
  Index file_;
  std::size_t first_;
  std::size_t first_skipped_;
  Wanted wanted_;
  SplitChoice wanted_split_;
  SplitColumn splits_;
  std::optional<std::string> next_split_;
  std::vector<std::optional<std::string>> skipped_splits_;
  std::vector<RowDetails> details_;  // One entry for each utterance that was added.
};

/// Splits a line into its first word and the trimmed remainder.
std::pair<std::string_view, std::string_view> split_first_word(std::string_view line);

/// These detect and read CSV and TSV manifests that have a header line.
bool is_table_header(std::string_view line, bool first_line);
void read_table(Lookahead& lines, Rows rows);

/// These detect and read LJSpeech's format, whose lines are "id|text".
bool is_ljspeech(const Lookahead& lines);
void read_ljspeech(Lookahead& lines, Rows rows);

/// Reads a folder tree in which each audio clip has a text file of the same name beside it. Returns false if
/// no clip has one.
bool read_clip_and_text_pairs(const std::filesystem::path& folder, Manifest& manifest, Wanted wanted);
/// Replaces each transcript that is the path of a text file with that file's contents, and adds the path to
/// `files`. Returns an error message for each row, which is empty if the row is valid.
std::vector<std::string> read_named_transcripts(std::span<Utterance> rows,
                                                std::span<const std::filesystem::path> bases,
                                                std::vector<std::string>& files);

/// These detect and read NeMo's objects and Lhotse's cuts, as JSON Lines or as a JSON array.
bool starts_json(std::string_view line);
bool is_json(const Lookahead& lines);
void read_json(Lookahead& lines, Rows rows);

/// These detect and read a Kaldi data directory. The path is the directory, or its wav.scp, text or segments.
bool is_kaldi(const std::filesystem::path& path);
void read_kaldi(const std::filesystem::path& path, Manifest& manifest, Wanted wanted);

/// These detect and read DeepSpeech's sample database (.sdb), which embeds its audio. Record numbers take the
/// place of line numbers.
bool is_sample_database(const std::filesystem::path& path);
void read_sample_database(Rows rows);

/// These detect and read a LibriSpeech chapter's .trans.txt, which is in the same folder as its clips.
bool is_librispeech_chapter(const std::filesystem::path& path);
void read_librispeech_chapter(Rows rows);

}  // namespace asr
