#include "hub/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "asr/core/check.h"
#include "asr/data/text_file.h"

namespace asr::hub {

JsonValue JsonValue::read(const std::filesystem::path& path) {
  return parse(read_text_file(path), path.string());
}

JsonValue JsonValue::parse(std::string_view text, const std::string& origin) {
  JsonValue root;
  root.origin_ = origin;
  try {
    root.value_ = std::make_shared<const nlohmann::json>(nlohmann::json::parse(text));
  } catch (const nlohmann::json::parse_error& error) {
    const std::string_view before = text.substr(0, error.byte > 0 ? error.byte - 1 : 0);
    fail("{}:{}: is not JSON from here on; correct it, or copy it again", origin,
         1 + std::ranges::count(before, '\n'));
  } catch (const nlohmann::json::exception&) {
    fail("{}: has a number that is too large; copy it again", origin);
  }
  require(root.is_object(), "{}: must hold one JSON object; copy it again", origin);
  return root;
}

bool JsonValue::is_object() const { return value_ && value_->is_object(); }

bool JsonValue::is_text() const { return value_ && value_->is_string(); }

bool JsonValue::has(const std::string& key) const { return value_ && value_->contains(key); }

JsonValue JsonValue::child(const nlohmann::json* value, std::string key) const {
  JsonValue result;
  if (value != nullptr && !value->is_null()) result.value_ = {value_, value};
  result.origin_ = origin_;
  result.key_ = std::move(key);
  return result;
}

JsonValue JsonValue::operator[](const std::string& key) const {
  if (value_ && !is_object()) reject("must be an object");
  return child(value_ && value_->contains(key) ? &value_->at(key) : nullptr, key);
}

std::vector<JsonValue> JsonValue::items() const {
  std::vector<JsonValue> items;
  if (!value_) return items;
  if (!value_->is_structured()) reject("must be a list");
  for (auto item = value_->begin(); item != value_->end(); ++item)
    items.push_back(child(&*item, is_object() ? item.key() : key_));
  return items;
}

bool JsonValue::flag(bool otherwise) const {
  if (value_ && !value_->is_boolean()) reject("must be true or false");
  return value_ ? value_->get<bool>() : otherwise;
}

std::string JsonValue::text(const std::string& otherwise) const {
  if (value_ && !value_->is_string()) reject("must be text");
  return value_ ? value_->get<std::string>() : otherwise;
}

double JsonValue::number(Range range, double otherwise) const {
  if (!value_) return otherwise;
  const double number = value_->is_number() ? value_->get<double>() : std::nan("");
  if (!(number >= range.low && number <= range.high))
    reject(fmt::format("must be a number from {:g} to {:g}", range.low, range.high));
  return number;
}

Index JsonValue::whole(Range range, Index otherwise) const {
  const double value = number(range, static_cast<double>(otherwise));
  if (value != std::floor(value)) reject("must be a whole number");
  return static_cast<Index>(value);
}

std::vector<Index> JsonValue::wholes(Range range, std::vector<Index> otherwise) const {
  if (!value_) return otherwise;
  std::vector<Index> values;
  for (const JsonValue& item : items()) {
    if (!item) reject("must list numbers");
    values.push_back(item.whole(range));
  }
  return values;
}

void JsonValue::reject(std::string_view problem, const std::string& hint, ErrorTag tag) const {
  throw Error(tag.kind, fmt::format("{}: \"{}\" {}", origin_, key_, problem), hint, tag.setting);
}

}  // namespace asr::hub
