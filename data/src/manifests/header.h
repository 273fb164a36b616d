#pragma once

#include "manifests/readers.h"

namespace asr {

/// The header line of a CSV or TSV manifest.
struct Header {
  static constexpr std::size_t absent = std::string::npos;

  char separator = ',';
  std::vector<std::string> names;  ///< The column names, in lower case and with underscores for spaces.
  std::size_t audio = absent;
  std::size_t text = absent;
  Index line = 0;

  /// Finds the line and separator that most likely form the header. If none does, the result has no columns.
  static Header find_in(std::span<const std::string> lines);

  /// Returns the index of the column named by the earliest alias that is present, or `absent`.
  std::size_t find(std::span<const std::string_view> aliases) const;
  bool has(std::string_view name) const { return find({&name, 1}) != absent; }

  /// Throws unless each required column appears exactly once.
  void require_columns(const Rows& rows) const;
  /// True if the fields repeat this header, as happens when files are concatenated. Throws if they are a
  /// header with different columns.
  bool is_repeated_by(std::span<const std::string> fields, const std::string& file, Index number) const;
};

}  // namespace asr
