#pragma once

// A reader for each kind of manifest, and what they share.

#include <array>

#include "asr/core/function_ref.h"
#include "asr/core/parse.h"
#include "asr/data/manifest.h"
#include "manifests/columns.h"
#include "manifests/lookahead.h"

namespace asr {

/// What columns and keys are called, the likeliest first.
constexpr std::array<std::string_view, 11> audio_names{
    "wav_filename", "audio_filepath",  "path",  "audio_file", "audio_path", "filename",
    "file_name",    "audio_file_name", "audio", "wav",        "file"};
constexpr std::array<std::string_view, 4> text_names{"transcript", "sentence", "text", "transcription"};

/// Adds one file's rows to a manifest.
class Rows {
 public:
  Rows(Manifest& manifest, const std::filesystem::path& file, Wanted wanted,
       SplitChoice split = {std::string(every_split)});

  bool wants_audio() const { return wanted_ != Wanted::text; }
  bool wants_text() const { return wanted_ != Wanted::audio; }
  const std::string& name() const { return manifest_.files[file_]; }
  std::filesystem::path folder() const { return std::filesystem::path(name()).parent_path(); }

  void require_fit(Index line, std::size_t bytes) const;
  /// With its path as written, until `finish`.
  void add(Index line, Utterance utterance);
  /// With the times that `seconds` finds under a column's or key's name, and the channel as it is written.
  /// NeMo's JSON `ends_at_duration`; in a table, a duration alone is only a note.
  void add(Index line, Utterance utterance, FunctionRef<std::optional<double>(std::string_view)> seconds,
           std::string channel, bool ends_at_duration);
  /// Of the row that is added or skipped next.
  void set_split(std::string_view split) { next_split_ = splits_.add(split); }
  void skip(Index line, std::string reason);
  /// Finds the files. `bases` are the folders that their paths may start from, the likeliest first.
  void finish(std::span<const std::filesystem::path> bases);
  /// The file's folder, the working one, and the one above the file's.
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
  std::vector<RowDetails> details_;  // for each utterance
};

/// The first word of a line, and the rest without the white space round it.
std::pair<std::string_view, std::string_view> split_first_word(std::string_view line);

/// CSV and TSV, under a header.
bool is_table_header(std::string_view line, bool first_line);
void read_table(Lookahead& lines, Rows rows);

/// Lines of an id and its text, between bars.
bool is_ljspeech(const Lookahead& lines);
void read_ljspeech(Lookahead& lines, Rows rows);

/// Clips at any depth, with a text file of the same name beside each. False if none has one.
bool read_clip_and_text_pairs(const std::filesystem::path& folder, Manifest& manifest, Wanted wanted);
/// Replaces each transcript that is the path of a text file by its contents, and adds the path to `files`.
/// Returns each row's fault, or an empty string.
std::vector<std::string> read_named_transcripts(std::span<Utterance> rows,
                                                std::span<const std::filesystem::path> bases,
                                                std::vector<std::string>& files);

/// NeMo's objects or Lhotse's cuts, a line each or in an array.
bool starts_json(std::string_view line);
bool is_json(const Lookahead& lines);
void read_json(Lookahead& lines, Rows rows);

/// The folder, or one of its tables.
bool is_kaldi(const std::filesystem::path& path);
void read_kaldi(const std::filesystem::path& path, Manifest& manifest, Wanted wanted);

/// DeepSpeech's .sdb, which holds its recordings. A record's number stands for its line.
bool is_sample_database(const std::filesystem::path& path);
void read_sample_database(Rows rows);

/// A chapter's .trans.txt, which lies beside its clips.
bool is_librispeech_chapter(const std::filesystem::path& path);
void read_librispeech_chapter(Rows rows);

}  // namespace asr
