#pragma once

// TOML settings. The reader and the writer have the same calls, so one template can list a struct's fields
// for both.

#include <initializer_list>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "asr/core/shape.h"

namespace asr {

/// Both ends are allowed.
struct Range {
  double low;
  double high;
};

/// An enum's names, in the order of its values.
using Names = std::initializer_list<std::string_view>;

/// Reads one table. An absent key leaves its value alone; every fault is an Error with the file and line.
class SettingsReader {
 public:
  SettingsReader(std::string_view text, const std::string& origin);

  void field(std::string_view key, bool& value);
  void field(std::string_view key, int& value, Range range);
  void field(std::string_view key, Index& value, Range range);
  void field(std::string_view key, double& value, Range range);
  void field(std::string_view key, std::vector<double>& values, Range range);
  void field(std::string_view key, std::string& value);
  /// One string is a list of one.
  void field(std::string_view key, std::vector<std::string>& values);
  template <class Enum>
  void choice(std::string_view key, Enum& value, Names names) {
    value = static_cast<Enum>(choose(key, static_cast<int>(value), names));
  }

  bool has(std::string_view key) const;
  void require_key(std::string_view key) const;
  /// An empty table if it is absent.
  SettingsReader table(std::string_view key);
  std::vector<SettingsReader> tables(std::string_view key);
  /// Refuses the keys that nothing asked for.
  void finish() const;
  /// At the key's line, or the table's if it is absent.
  [[noreturn]] void reject(std::string_view key, std::string_view problem) const;

 private:
  struct Table;
  explicit SettingsReader(std::shared_ptr<const Table> table) : table_(std::move(table)) {}
  int choose(std::string_view key, int current, Names names);

  std::shared_ptr<const Table> table_;
  std::set<std::string, std::less<>> known_;
};

class SettingsWriter {
 public:
  /// Such as "[optimizer]" or "[[layer]]".
  void heading(std::string_view heading);

  void field(std::string_view key, bool value);
  void field(std::string_view key, int value, Range range) { field(key, Index{value}, range); }
  void field(std::string_view key, Index value, Range range);
  void field(std::string_view key, double value, Range range);
  void field(std::string_view key, const std::vector<double>& values, Range range);
  /// Leaves an empty string out.
  void field(std::string_view key, const std::string& value);
  void field(std::string_view key, const std::vector<std::string>& values);
  template <class Enum>
  void choice(std::string_view key, Enum value, Names names) {
    field(key, std::string(std::data(names)[static_cast<int>(value)]));
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace asr
