#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "asr/core/check.h"
#include "asr/core/settings.h"

namespace asr::hub {

/// A value in a JSON file, which may be absent. A JSON null counts as absent. A value of the wrong type or
/// range gives an Error that names the file and the key.
class JsonValue {
 public:
  JsonValue() = default;
  static JsonValue read(const std::filesystem::path& path);
  static JsonValue parse(std::string_view text, const std::string& origin);

  explicit operator bool() const { return value_ != nullptr; }
  bool is_object() const;
  bool is_text() const;
  /// Whether this object has the key, even with a null value.
  bool has(const std::string& key) const;
  const std::string& key() const { return key_; }

  JsonValue operator[](const std::string& key) const;
  /// The members of an object, or the elements of an array. Empty if the value is absent.
  std::vector<JsonValue> items() const;

  /// Each of these typed getters returns `otherwise` if the value is absent.
  bool flag(bool otherwise) const;
  std::string text(const std::string& otherwise = {}) const;
  double number(Range range, double otherwise) const;
  Index whole(Range range, Index otherwise = -1) const;
  std::vector<Index> wholes(Range range, std::vector<Index> otherwise = {}) const;

  /// Throws an Error whose message is the file's name, the quoted key and then `problem`.
  [[noreturn]] void reject(std::string_view problem, const std::string& hint = {},
                           ErrorTag tag = ErrorKind::invalid_input) const;

 private:
  JsonValue child(const nlohmann::json* value, std::string key) const;

  std::shared_ptr<const nlohmann::json> value_;
  std::string origin_;
  std::string key_;
};

}  // namespace asr::hub
