#pragma once

#include <filesystem>

#include "asr/data/manifest.h"
#include "asr/decoder/transcript.h"
#include "asr/inference/subtitle_script.h"
#include "options/command_line.h"
#include "output/output_guard.h"
#include "output/output_journal.h"

namespace asr::app {

/// The --format, --out and --force options, which say where transcripts go and in what format.
struct OutputOptions {
  std::string format;
  std::string folder;
  bool force = false;

  void define(Options& options);
};

/// Writes one output file for each input into a folder, and skips those that an earlier run finished.
class OutputFolder {
 public:
  /// `job` identifies the work: any text that changes whenever the outputs would, such as the model and its
  /// options. Throws if two inputs would be written to the same file.
  OutputFolder(const std::filesystem::path& folder, std::string extension, std::string job,
               const Manifest& inputs, const OutputGuard& guard);

  /// Returns whether the same job has already written this input's file, even if the file was edited since.
  bool is_finished(const Utterance& input) const;
  /// Throws unless this input's file is already finished, or may be written and is writable.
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
  /// Throws at once if the inputs cannot be written with these options. If `alone` is true, plain text output
  /// does not start each line with the input's path.
  TranscriptWriter(const OutputOptions& options, const Manifest& inputs, const OutputGuard& guard,
                   const std::string& job, bool alone);
  /// Throws as the constructor would for a job that has not run before.
  static void check(const OutputOptions& options, const Manifest& inputs, const OutputGuard& guard) {
    const TranscriptWriter trial(options, inputs, guard, "", false);
  }

  bool is_finished(const Utterance& input) const { return folder_ && folder_->is_finished(input); }
  /// Writes one transcript, with timestamps shifted to count from the start of the audio file rather than of
  /// the segment. `script` is the text given to forced alignment, and null when decoding.
  void write(const Utterance& input, double duration, Transcript transcript, const Script* script = nullptr);

 private:
  std::string formatted(const Utterance& input, double duration, const Transcript& transcript,
                        const Script* script) const;

  std::string format_;
  bool alone_;
  std::map<std::string, std::pair<std::string, std::string>> kaldi_names_;
  // Maps each audio path to its recording name in CTM output.
  std::map<std::string, std::string> ctm_names_;
  std::optional<OutputFolder> folder_;
};

/// Returns the manifest without the finished inputs, and prints how many were removed. Its list of skipped
/// rows is kept.
Manifest unfinished_inputs(const Manifest& inputs, FunctionRef<bool(const Utterance&)> is_finished);

/// Returns the base name of an input's output files. It is the utterance id if there is one. Otherwise it is
/// the audio file's stem, followed for a segment by its start in milliseconds and its channel.
std::string output_name(const Utterance& input);

}  // namespace asr::app
