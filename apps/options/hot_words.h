#pragma once

#include <optional>

#include "asr/core/error.h"
#include "asr/decoder/search_options.h"
#include "options/command_line.h"

namespace asr::app {

/// The --hot-word and --hot-words options.
class HotWordOptions {
 public:
  void define(Options& options);

  /// The phrases of the command line, and then those of the files.
  std::vector<HotWord> phrases() const;
  /// Every phrase as it was written, one on each line.
  std::string listing() const;
  const std::vector<std::string>& files() const { return files_; }
  /// If the error is about a phrase from a file, throws it again with the file and line.
  void rethrow_with_place(const Error& error) const;

 private:
  struct Line {
    std::string text;
    std::string place;
    HotWord phrase;
  };

  /// Reads the files only once, since one may be a pipe.
  const std::vector<Line>& lines() const;

  std::vector<std::string> given_;
  std::vector<std::string> files_;
  mutable std::optional<std::vector<Line>> lines_;
};

}  // namespace asr::app
