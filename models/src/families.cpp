#include "families.h"

#include <fmt/format.h>

#include <array>

#include "asr/models/heads/ctc.h"
#include "asr/models/heads/transducer.h"

namespace asr {
namespace {

template <class Config>
std::shared_ptr<HeadConfig> default_family() {
  return std::make_shared<Config>();
}

// One row for each family that has a table in an architecture file. A file with none of these tables is CTC.
constexpr std::array families{
    &default_family<TransducerConfig>,
};

}  // namespace

std::shared_ptr<const HeadConfig> default_head() { return default_family<CtcConfig>(); }

FamilyTable find_family(SettingsReader& root) {
  std::optional<FamilyTable> found;
  for (const auto make : families) {
    FamilyTable family{make(), root.table(make()->family())};
    const std::string_view name = family.config->family();
    if (!root.has(name)) continue;
    if (found)
      root.reject(name,
                  fmt::format("a model has one head; remove [{}] or [{}]", found->config->family(), name));
    found = std::move(family);
  }
  return found ? *found : FamilyTable{default_family<CtcConfig>(), SettingsReader("", "")};
}

}  // namespace asr
