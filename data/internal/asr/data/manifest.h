#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "asr/core/shape.h"

namespace asr {

struct Utterance {
  std::string audio;  ///< The path, resolved against the manifest's folder.
  std::string text;
  Index line = 0;
  Index samples = 0;  ///< Known once the audio has been checked.
};

struct SkippedRow {
  Index line;
  std::string reason;
};

struct Manifest {
  std::filesystem::path path;
  std::vector<Utterance> utterances;
  std::vector<SkippedRow> skipped;  ///< In line order.

  /// "train.csv:5: " and the reason.
  std::string describe(const SkippedRow& row) const;
};

enum class Transcripts : std::uint8_t { required, optional };

/// DeepSpeech's CSV: the columns wav_filename and transcript, in any order, among any others.
/// A faulty row is skipped; a fault that puts other rows in doubt, or a file with no rows, is an error.
Manifest read_manifest(const std::filesystem::path& path, Transcripts transcripts = Transcripts::required);

}  // namespace asr
