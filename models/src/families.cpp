#include "families.h"

#include <fmt/format.h>

#include <array>

#include "asr/core/check.h"
#include "asr/models/heads/attention_decoder.h"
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
    &default_family<AttentionDecoderConfig>,
};

}  // namespace

void HeadConfig::validate(const SearchOptions& options, Index /*prompt_tokens*/) const {
  const auto refuse = [&](bool is_asked, std::string_view option, std::string_view problem) {
    require(!is_asked, {ErrorKind::unsupported, option},
            "a {} model {}; leave that option out, or use a Whisper model such as openai/whisper-small",
            title(), problem);
  };
  refuse(!options.language.empty(), "language", "cannot be told the language");
  refuse(options.translate, "translate", "cannot translate");
  refuse(!options.prompt.empty(), "prompt", "takes no prompt");
}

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
