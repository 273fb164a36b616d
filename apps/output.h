#pragma once

#include <filesystem>

#include "asr/data/manifest.h"
#include "asr/decoder/transcript.h"
#include "command_line.h"

namespace asr::app {

/// Where transcripts go, and in what format.
class OutputOptions {
 public:
  explicit OutputOptions(std::string format) : format_(std::move(format)) {}

  void define(Options& options);
  const std::string& format() const { return format_; }
  bool goes_to_folder() const { return !folder_.empty(); }

  /// Before any work: throws if the inputs cannot be written so.
  void prepare(const Manifest& inputs) const;
  /// Word times come out counted from the start of the file. `alone` leaves the path out of a line of text.
  void write(const Utterance& input, double duration, Transcript transcript, bool alone) const;

 private:
  std::string format_;
  std::string folder_;
};

/// Makes the folder. Throws if two inputs would have the same file in it.
void prepare_folder(const std::string& folder, const Manifest& inputs);
/// For its files: the input's id, or else its stem, with an excerpt's start in milliseconds.
std::string output_name(const Utterance& input);

}  // namespace asr::app
