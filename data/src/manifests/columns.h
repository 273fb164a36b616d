#pragma once

// Columns whose meaning is settled once for a whole file, from all of its rows.

#include <map>
#include <optional>

#include "asr/data/manifest.h"

namespace asr {

/// What a row of a table or of JSON says beside its audio and its text.
struct RowDetails {
  enum class Times : std::uint8_t { offset, start_and_end, duration_of_file };

  Times times = Times::offset;
  std::string channel;
  std::optional<std::string> split;  ///< Nothing if the row is too broken to say.
};

/// `start` and `end` are either spans of the files, or notes on where the clips were cut from. This clears
/// them if they are notes, judging by the files' lengths. The paths must open. Returns a note for the user,
/// or nothing.
std::string settle_times(std::span<Utterance> rows, std::span<const RowDetails> details);

/// Sets each row's channel, if the column names channels. Returns a note for the user, or nothing.
std::string settle_channels(std::span<Utterance> rows, std::span<const RowDetails> details);

/// The rows of a file that holds several splits, such as train, dev and test.
class SplitColumn {
 public:
  /// Counts a row, and returns its split in the form that `is_chosen` takes.
  std::string add(std::string_view split);
  /// Picks the split that `wanted` names, or one that is another name for it. Returns a note for the user, or
  /// nothing. Throws if there is none.
  std::string choose(const SplitChoice& wanted, const std::string& file);
  bool is_chosen(const std::optional<std::string>& split) const {
    return !chosen_ || !split || split == chosen_;
  }

 private:
  std::map<std::string, Index, std::less<>> rows_;
  std::optional<std::string> chosen_;  // nothing for all
};

}  // namespace asr
