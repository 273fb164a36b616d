#pragma once

// TOML settings. The reader and the writer have the same calls, so one template can list a struct's fields
// for both.

#include <initializer_list>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "asr/core/shape.h"

namespace asr {

/// The allowed values of a numeric key, both ends included.
struct Range {
  double low;
  double high;
};

/// The values that a key may have, each with its name in the file.
template <class Enum>
using Choices = std::initializer_list<std::pair<std::string_view, std::type_identity_t<Enum>>>;

/// Reads one TOML table. An absent key leaves its variable unchanged. Every error names the file and line.
class SettingsReader {
 public:
  SettingsReader(std::string_view text, const std::string& origin);

  void field(std::string_view key, bool& value);
  void field(std::string_view key, int& value, Range range);
  void field(std::string_view key, Index& value, Range range);
  void field(std::string_view key, double& value, Range range);
  void field(std::string_view key, std::vector<double>& values, Range range);
  void field(std::string_view key, std::string& value);
  /// A single string is read as a list of one.
  void field(std::string_view key, std::vector<std::string>& values);
  template <class Enum>
  void choice(std::string_view key, Enum& value, Choices<Enum> choices) {
    std::vector<std::string_view> names;
    for (const auto& named : choices) names.push_back(named.first);
    if (const std::optional<std::size_t> chosen = choose(key, names))
      value = std::data(choices)[*chosen].second;
  }

  bool has(std::string_view key) const;
  void require_key(std::string_view key) const;
  /// Returns an empty table if the key is absent.
  SettingsReader table(std::string_view key);
  std::vector<SettingsReader> tables(std::string_view key);
  /// Throws if the table has a key that was never read, which is probably misspelt.
  void finish() const;
  /// Throws an error at the key's line, or at the table's line if the key is absent.
  [[noreturn]] void reject(std::string_view key, std::string_view problem) const;

 private:
  struct Table;
  explicit SettingsReader(std::shared_ptr<const Table> table) : table_(std::move(table)) {}
  /// The position of the key's value among the names; empty if the key is absent.
  std::optional<std::size_t> choose(std::string_view key, const std::vector<std::string_view>& names);

  std::shared_ptr<const Table> table_;
  std::set<std::string, std::less<>> known_;
};

class SettingsWriter {
 public:
  /// Starts a table. `heading` includes the brackets, as in "[optimizer]" or "[[layer]]".
  void heading(std::string_view heading);

  void field(std::string_view key, bool value);
  void field(std::string_view key, int value, Range range) { field(key, Index{value}, range); }
  void field(std::string_view key, Index value, Range range);
  void field(std::string_view key, double value, Range range);
  void field(std::string_view key, const std::vector<double>& values, Range range);
  /// Writes nothing for an empty string.
  void field(std::string_view key, const std::string& value);
  void field(std::string_view key, const std::vector<std::string>& values);
  template <class Enum>
  void choice(std::string_view key, Enum value, Choices<Enum> choices) {
    for (const auto& [name, named_value] : choices) {
      if (named_value == value) field(key, std::string(name));
    }
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace asr
