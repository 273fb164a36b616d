#pragma once

// Manifest columns (times, channel and split) whose meaning is decided once per file, from all of its rows.

#include <map>
#include <optional>

#include "asr/data/manifest.h"

namespace asr {

/// The optional columns of a CSV, TSV or JSON row, besides its audio and text.
struct RowDetails {
  enum class Times : std::uint8_t { offset, start_and_end, duration_of_file };

  Times times = Times::offset;
  std::string channel;
  std::optional<std::string> split;  ///< Nullopt if the row is too malformed to tell its split.
};

/// Decides from the audio files' lengths whether `start` and `end` select segments of the files, or only
/// record where ready-made clips were cut from. In the second case it clears them. The audio paths must
/// already be resolved. Returns a notice for the user, or an empty string.
std::string resolve_times(std::span<Utterance> rows, std::span<const RowDetails> details);

/// Sets each row's channel, if the channel column names audio channels. Returns a notice for the user, or an
/// empty string.
std::string resolve_channels(std::span<Utterance> rows, std::span<const RowDetails> details);

/// Selects rows by the `split` column of a manifest that holds several splits, such as train, dev and test.
class SplitColumn {
 public:
  /// Counts a row of this split, and returns the split's name in the form that `is_chosen` takes.
  std::string add(std::string_view split);
  /// Selects the split that `wanted` names, or a synonym of it (such as "valid" for "dev"). Returns a notice
  /// for the user, or an empty string. Throws if there is no such split.
  std::string choose(const SplitChoice& wanted, const std::string& file);
  bool is_chosen(const std::optional<std::string>& split) const {
    return !chosen_ || !split || split == chosen_;
  }

 private:
  std::map<std::string, Index, std::less<>> rows_;
  std::optional<std::string> chosen_;  // The selected split, or nullopt if all rows are selected.
};

}  // namespace asr
