#include "asr/core/settings.h"

#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "asr/core/check.h"

namespace asr {
namespace {

bool within(std::optional<double> value, Range range) {
  return value && *value >= range.low && *value <= range.high;
}

std::string in_quotes(const std::string& text) {
  std::ostringstream quoted;
  quoted << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return quoted.str();
}

}  // namespace

struct SettingsReader::Table {
  std::shared_ptr<const toml::table> root;
  const toml::table* entries;
  std::string origin;

  std::shared_ptr<const Table> child(const toml::table* table) const {
    return std::make_shared<const Table>(Table{root, table, origin});
  }
  const toml::node* take(std::string_view key, std::set<std::string, std::less<>>& known) const {
    known.emplace(key);
    return entries == nullptr ? nullptr : entries->get(key);
  }
};

SettingsReader::SettingsReader(std::string_view text, const std::string& origin) {
  try {
    const auto root = std::make_shared<const toml::table>(toml::parse(text));
    table_ = std::make_shared<const Table>(Table{root, root.get(), origin});
  } catch (const toml::parse_error& error) {
    fail("{}:{}: this is not valid TOML: {}", origin, error.source().begin.line, error.description());
  }
}

void SettingsReader::field(std::string_view key, bool& value) {
  const toml::node* node = table_->take(key, known_);
  if (node == nullptr) return;
  if (!node->is_boolean()) reject(key, fmt::format("{} must be true or false", key));
  value = node->value_or(false);
}

void SettingsReader::field(std::string_view key, int& value, Range range) {
  Index wide = value;
  field(key, wide, range);
  value = static_cast<int>(wide);
}

void SettingsReader::field(std::string_view key, Index& value, Range range) {
  const toml::node* node = table_->take(key, known_);
  if (node == nullptr) return;
  // The range goes first, since toml++ would convert any float to an integer.
  if (!node->is_number() || !within(node->value<double>(), range) || !node->value<Index>()) {
    reject(key, fmt::format("{} must be a whole number from {} to {}", key, range.low, range.high));
  }
  value = node->value_or(Index{0});
}

void SettingsReader::field(std::string_view key, double& value, Range range) {
  const toml::node* node = table_->take(key, known_);
  if (node == nullptr) return;
  if (!within(node->value<double>(), range)) {
    reject(key, fmt::format("{} must be a number from {} to {}", key, range.low, range.high));
  }
  value = node->value_or(0.0);
}

void SettingsReader::field(std::string_view key, std::vector<double>& values, Range range) {
  const toml::node* node = table_->take(key, known_);
  if (node == nullptr) return;
  const toml::array* array = node->as_array();
  const auto valid = [&](const toml::node& item) { return within(item.value<double>(), range); };
  if (array == nullptr || array->empty() || !std::ranges::all_of(*array, valid)) {
    reject(key, fmt::format("{} must be a list of numbers from {} to {}", key, range.low, range.high));
  }
  values.clear();
  for (const toml::node& item : *array) values.push_back(item.value_or(0.0));
}

void SettingsReader::field(std::string_view key, std::string& value) {
  const toml::node* node = table_->take(key, known_);
  if (node == nullptr) return;
  if (!node->is_string()) reject(key, fmt::format("{} must be text in quotes", key));
  value = node->value_or(std::string());
}

void SettingsReader::field(std::string_view key, std::vector<std::string>& values) {
  const toml::node* node = table_->take(key, known_);
  if (node == nullptr) return;
  values.clear();
  const auto add = [&](const toml::node& item) {
    if (!item.is_string()) reject(key, fmt::format("{} must be text in quotes, or a list of such", key));
    if (std::string value = item.value_or(std::string()); !value.empty()) values.push_back(std::move(value));
  };
  if (const toml::array* array = node->as_array()) {
    std::ranges::for_each(*array, add);
  } else {
    add(*node);
  }
}

std::optional<std::size_t> SettingsReader::choose(std::string_view key,
                                                  const std::vector<std::string_view>& names) {
  std::string name;
  field(key, name);
  if (!has(key)) return std::nullopt;
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    reject(key, fmt::format("{} cannot be \"{}\"; use {}", key, name, fmt::join(names, ", ")));
  return found - names.begin();
}

void SettingsReader::require_key(std::string_view key) const {
  if (table_->entries == nullptr || !table_->entries->contains(key))
    reject(key, fmt::format("{} is missing", key));
}

bool SettingsReader::has(std::string_view key) const {
  return table_->entries != nullptr && table_->entries->contains(key);
}

SettingsReader SettingsReader::table(std::string_view key) {
  const toml::node* node = table_->take(key, known_);
  if (node != nullptr && !node->is_table()) reject(key, fmt::format("write {0} as a section: [{0}]", key));
  return SettingsReader(table_->child(node == nullptr ? nullptr : node->as_table()));
}

std::vector<SettingsReader> SettingsReader::tables(std::string_view key) {
  std::vector<SettingsReader> readers;
  const toml::node* node = table_->take(key, known_);
  if (node == nullptr) return readers;
  if (!node->is_array_of_tables()) reject(key, fmt::format("write each {0} under a heading [[{0}]]", key));
  for (const toml::node& item : *node->as_array())
    readers.push_back(SettingsReader(table_->child(item.as_table())));
  return readers;
}

void SettingsReader::finish() const {
  if (table_->entries == nullptr) return;
  for (const auto& [key, node] : *table_->entries) {
    if (known_.contains(key.str())) continue;
    reject(key.str(),
           fmt::format("unknown key {}; the keys here are {}", key.str(), fmt::join(known_, ", ")));
  }
}

void SettingsReader::reject(std::string_view key, std::string_view problem) const {
  const toml::node* node = table_->entries == nullptr ? table_->root.get() : table_->entries->get(key);
  fail("{}:{}: {}", table_->origin, (node != nullptr ? node : table_->entries)->source().begin.line, problem);
}

void SettingsWriter::heading(std::string_view heading) {
  text_ += fmt::format("{}{}\n", text_.empty() ? "" : "\n", heading);
}

void SettingsWriter::field(std::string_view key, bool value) {
  text_ += fmt::format("{} = {}\n", key, value);
}

void SettingsWriter::field(std::string_view key, Index value, Range /*range*/) {
  text_ += fmt::format("{} = {}\n", key, value);
}

void SettingsWriter::field(std::string_view key, double value, Range /*range*/) {
  text_ += fmt::format("{} = {}\n", key, value);
}

void SettingsWriter::field(std::string_view key, const std::vector<double>& values, Range /*range*/) {
  text_ += fmt::format("{} = [{}]\n", key, fmt::join(values, ", "));
}

void SettingsWriter::field(std::string_view key, const std::string& value) {
  if (!value.empty()) text_ += fmt::format("{} = {}\n", key, in_quotes(value));
}

void SettingsWriter::field(std::string_view key, const std::vector<std::string>& values) {
  if (values.size() == 1) field(key, values[0]);
  if (values.size() <= 1) return;
  std::vector<std::string> quoted(values.size());
  std::ranges::transform(values, quoted.begin(), in_quotes);
  text_ += fmt::format("{} = [{}]\n", key, fmt::join(quoted, ", "));
}

}  // namespace asr
