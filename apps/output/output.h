#pragma once

#include <filesystem>

#include "asr/data/manifest.h"
#include "asr/decoder/transcript.h"
#include "options/command_line.h"
#include "output/output_guard.h"
#include "output/output_journal.h"
#include "script.h"

namespace asr::app {

/// Where transcripts go, and in what format.
struct OutputOptions {
  std::string format;
  std::string folder;
  bool force = false;

  void define(Options& options);
};

/// A file for each input, in one folder.
class OutputFolder {
 public:
  /// `job` is any text that changes when the files would, such as the model and its options. Throws if two
  /// inputs would have the same file.
  OutputFolder(const std::filesystem::path& folder, std::string extension, std::string job,
               const Manifest& inputs, const OutputGuard& guard);

  /// Whether the same job has already written the input's file, which may have been edited since.
  bool is_finished(const Utterance& input) const;
  /// Throws unless the input's file is finished, or may and can be written.
  void check(const Utterance& input) const;
  void write(const Utterance& input, std::string_view contents);

 private:
  std::string name_of(const Utterance& input) const;
  std::string source_of(const Utterance& input) const;

  std::filesystem::path folder_;
  std::string extension_;
  std::string job_;
  const OutputGuard& guard_;
  OutputJournal journal_;
};

/// Prints each input's transcript, or writes it to a file.
class TranscriptWriter {
 public:
  /// Before any work: throws if the inputs cannot be written so. `alone` leaves the path out of a line of
  /// text.
  TranscriptWriter(const OutputOptions& options, const Manifest& inputs, const OutputGuard& guard,
                   const std::string& job, bool alone);

  bool is_finished(const Utterance& input) const { return folder_ && folder_->is_finished(input); }
  /// Word times come out counted from the start of the file. `script` is what was aligned, or null.
  void write(const Utterance& input, double duration, Transcript transcript, const Script* script = nullptr);

 private:
  std::string formatted(const Utterance& input, double duration, const Transcript& transcript,
                        const Script* script) const;

  std::string format_;
  bool alone_;
  std::map<std::string, std::pair<std::string, std::string>> kaldi_names_;
  std::map<std::string, std::string> ctm_names_;  // by path
  std::optional<OutputFolder> folder_;
};

/// The inputs that are not finished, with all the skipped rows. Says how many are left out.
Manifest unfinished_inputs(const Manifest& inputs, FunctionRef<bool(const Utterance&)> is_finished);

/// For its files: the input's id, or else its stem, with an excerpt's start in milliseconds and its channel.
std::string output_name(const Utterance& input);

}  // namespace asr::app
