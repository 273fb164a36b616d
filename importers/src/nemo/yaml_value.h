#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "asr/core/check.h"
#include "asr/core/settings.h"

namespace asr::nemo {

/// A value in a YAML file, which may be absent. A value of the wrong type or range gives an Error that names
/// the file, the line and the dotted path of keys. Tags are not interpreted.
class YamlValue {
 public:
  /// Parses a file that holds one mapping. Errors call it `origin`.
  static YamlValue parse(std::string_view text, const std::string& origin);

  /// False if the value is absent or null.
  explicit operator bool() const;
  /// True if the file has the key, even with the value null.
  bool is_given() const { return node_ != nullptr; }
  const std::string& key() const { return key_; }

  YamlValue operator[](std::string_view key) const;
  /// The values of a mapping, or the elements of a sequence. Empty if the value is absent or null.
  std::vector<YamlValue> items() const;

  /// The value on one line, such as "relu", "0.5", "true", "null" or "[70, 13]". Equal numbers and equal
  /// booleans are spelt alike. Collections inside a sequence, and long sequences, are abbreviated.
  std::string spelling() const;

  /// Each of these typed getters returns `otherwise` if the value is absent or null.
  bool flag(bool otherwise) const;
  std::string text(const std::string& otherwise = {}) const;
  double number(Range range, double otherwise) const;
  Index whole(Range range, Index otherwise) const;
  /// Throws if the value is absent or null.
  Index whole(Range range) const;

  /// Throws an Error whose message is the file's name, the line, the path of keys and then `problem`.
  [[noreturn]] void reject(std::string_view problem, const std::string& hint = {},
                           ErrorKind kind = ErrorKind::invalid_input) const;

  struct Node;
  struct Document;

 private:
  YamlValue child(const Node* node, std::string_view key) const;

  std::shared_ptr<const Document> document_;
  const Node* node_ = nullptr;
  std::string key_;
  std::string path_;
};

}  // namespace asr::nemo
