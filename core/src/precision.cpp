#include "asr/core/precision.h"

#include <fmt/ranges.h>

#include <array>
#include <utility>

#include "asr/core/check.h"

namespace asr {
namespace {

constexpr std::array<std::pair<std::string_view, Precision>, 5> precision_table{
    {{"auto", Precision::automatic},
     {"f32", Precision::f32},
     {"tf32", Precision::tf32},
     {"bf16", Precision::bf16},
     {"int8", Precision::int8}}};

}  // namespace

std::vector<std::string> precision_names() {
  std::vector<std::string> names;
  names.reserve(precision_table.size());
  for (const auto& [name, precision] : precision_table) names.emplace_back(name);
  return names;
}

Precision parse_precision(std::string_view name) {
  for (const auto& [known, precision] : precision_table) {
    if (known == name) return precision;
  }
  const std::vector<std::string> names = precision_names();
  fail(for_setting("precision"), "the precision must be {} or {}, not \"{}\"",
       fmt::format("{}", fmt::join(names.begin(), names.end() - 1, ", ")), names.back(), name);
}

std::string_view to_string(Precision precision) {
  for (const auto& [name, known] : precision_table) {
    if (known == precision) return name;
  }
  return {};
}

}  // namespace asr
