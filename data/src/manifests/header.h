#pragma once

#include "manifests/readers.h"

namespace asr {

/// The line of a table that names its columns.
struct Header {
  static constexpr std::size_t absent = std::string::npos;

  char separator = ',';
  std::vector<std::string> names;  ///< In lower case, with underscores for spaces.
  std::size_t audio = absent;
  std::size_t text = absent;
  Index line = 0;

  /// The likeliest, under whichever separator makes it so. Without one, it has no columns.
  static Header find_in(std::span<const std::string> lines);

  /// The column with the first of these names that any has.
  std::size_t find(std::span<const std::string_view> aliases) const;
  bool has(std::string_view name) const { return find({&name, 1}) != absent; }

  /// Throws unless it has, once each, the columns that are wanted.
  void require_columns(const Rows& rows) const;
  /// As where files were joined. Throws if the fields are a header with other columns.
  bool is_repeated_by(std::span<const std::string> fields, const std::string& file, Index number) const;
};

}  // namespace asr
