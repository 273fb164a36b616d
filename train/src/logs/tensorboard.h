#pragma once

#include <map>

#include "asr/core/file.h"
#include "asr/train/train.h"

namespace asr {

/// Writes scalars as TensorBoard event files, in the subfolders train/, dev/ and metrics/ of a folder.
class TensorBoardLog {
 public:
  /// Throws if the folder cannot be written.
  explicit TensorBoardLog(std::filesystem::path folder);

  void add(const StepReport& report);
  void add(const EpochMetrics& metrics);

 private:
  File& file_of(const std::string& run);
  void add(const std::string& run, std::string_view tag, Index step, double value);

  std::filesystem::path folder_;
  std::map<std::string, File> files_;
  Index first_step_ = 0;
};

}  // namespace asr
