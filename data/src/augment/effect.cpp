#include "asr/data/effect.h"

#include <span>

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "asr/core/check.h"
#include "asr/core/limits.h"
#include "asr/core/parse.h"

namespace asr {
namespace {

using Domain = Effect::Domain;

struct Setting {
  std::string_view key;
  Effect::Amount default_amount;
};

struct EffectDefinition {
  std::string_view name;
  Domain domain;
  std::vector<Setting> settings;
};

Setting setting(std::string_view key, double default_amount, double lowest, double highest,
                double radius = 0) {
  return {key, {default_amount, default_amount, radius, lowest, highest}};
}

// Returns each effect's name, domain and parameters, in the order of Effect::Kind.
const std::array<EffectDefinition, 8>& definitions() {
  static const std::array<EffectDefinition, 8> all{{
      {"overlay", Domain::recording, {setting("snr", 3, -100, 200), setting("layers", 1, 0, 100)}},
      {"reverb", Domain::recording, {setting("delay", 20, 0, 1e4), setting("decay", 10, 0, 200)}},
      {"resample", Domain::recording, {setting("rate", 8000, limits::lowest_sample_rate, 192'000)}},
      {"volume", Domain::recording, {setting("dbfs", 3.0103, -200, 100)}},
      {"pitch", Domain::spectrogram, {setting("pitch", 1.075, 0.1, 10, 0.125)}},
      {"tempo", Domain::spectrogram, {setting("factor", 1.1, 0.1, 10), setting("max_time", -1, -1, 1e9)}},
      {"frequency_mask", Domain::spectrogram, {setting("n", 3, 0, 1000), setting("size", 2, 0, 1e5)}},
      {"time_mask", Domain::spectrogram, {setting("n", 3, 0, 1000), setting("size", 10, 0, 1e6)}},
  }};
  return all;
}

constexpr std::array<std::string_view, 4> domain_names{"", "signal", "spectrogram", "features"};

// Finds the comma that ends the first KEY=VALUE. A source path may contain commas, so it ends only at a comma
// that is followed by another KEY=.
std::size_t end_of_setting(std::string_view text) {
  std::size_t comma = text.find(',');
  while (comma != std::string_view::npos && trimmed(text).starts_with("source")) {
    const std::size_t after_key = text.find_first_not_of(" abcdefghijklmnopqrstuvwxyz_", comma + 1);
    if (after_key == std::string_view::npos || text[after_key] == '=') break;
    comma = text.find(',', comma + 1);
  }
  return std::min(comma, text.size());
}

void read_amount(std::string_view key, std::string_view text, Effect::Amount& amount) {
  const std::size_t tilde = text.find('~');
  amount.radius = tilde == std::string_view::npos ? 0 : to_number(text.substr(tilde + 1));
  const std::string_view centre = text.substr(0, tilde);
  amount.first = to_number(centre.substr(0, centre.find(':')));
  amount.last = to_number(centre.substr(centre.find(':') + 1));
  const auto is_allowed = [&](double value) { return value >= amount.lowest && value <= amount.highest; };
  require(is_allowed(amount.first) && is_allowed(amount.last) && amount.radius >= 0 && amount.radius < 1e9,
          "{} takes V, V~RADIUS, FIRST:LAST or FIRST:LAST~RADIUS, with values from {:g} to {:g}", key,
          amount.lowest, amount.highest);
}

void read_setting(std::string_view text, Effect& effect) {
  require(text.find('=') != std::string_view::npos, "write each setting as KEY=VALUE");
  const std::string_view key = trimmed(text.substr(0, text.find('=')));
  const std::string_view value = trimmed(text.substr(text.find('=') + 1));
  if (key == "source" && effect.kind == Effect::Kind::overlay) {
    effect.source = value;
  } else if (key == "domain" && effect.kind == Effect::Kind::time_mask) {
    const std::span<const std::string_view> names = domain_names;
    const auto found = std::ranges::find(names, value);
    require(!value.empty() && found != names.end(), "domain takes signal, spectrogram or features");
    effect.domain = static_cast<Domain>(found - names.begin());
  } else {
    const auto found = effect.amounts.find(key);
    require(found != effect.amounts.end(), "it has no setting {}; the settings and their values are {}", key,
            effect.to_text());
    read_amount(key, value, found->second);
  }
}

Effect default_effect(std::string_view name) {
  std::vector<std::string_view> names;
  for (const EffectDefinition& definition : definitions()) names.push_back(definition.name);
  const std::size_t kind = std::ranges::find(names, name) - names.begin();
  require(kind < names.size(), "there is no augmentation {}; leave it out, or use {}", name,
          fmt::format("{}", fmt::join(names, ", ")));
  Effect effect{static_cast<Effect::Kind>(kind),
                definitions().at(kind).domain,
                {{"p", setting("p", 1, 0, 1).default_amount}}};
  for (const auto& [key, default_amount] : definitions().at(kind).settings)
    effect.amounts[key] = default_amount;
  return effect;
}

Effect read_effect(std::string_view text) {
  const std::size_t bracket = std::min(text.find('['), text.size());
  Effect effect = default_effect(trimmed(text.substr(0, bracket)));
  if (bracket < text.size()) {
    require(text.ends_with(']'), for_setting("augment"),
            "it must end with ]; put it in quotes, and give each effect separately");
    for (text = trimmed(text.substr(bracket + 1, text.size() - bracket - 2)); !text.empty();) {
      const std::size_t end = end_of_setting(text);
      read_setting(text.substr(0, end), effect);
      text = trimmed(text.substr(std::min(end + 1, text.size())));
    }
  }
  require(effect.kind != Effect::Kind::overlay || !effect.source.empty(),
          "it needs source=, with a manifest or a folder of noises");
  return effect;
}

}  // namespace

double Effect::Amount::draw(double progress, Random& random) const {
  return std::clamp(std::lerp(first, last, progress) + (radius * random.uniform(-1, 1)), lowest, highest);
}

Effect Effect::parse(std::string_view text) {
  try {
    return read_effect(trimmed(text));
  } catch (const Error& error) {
    throw error.at(fmt::format("augmentation \"{}\"", text));
  }
}

std::string Effect::to_text() const {
  std::vector<std::string> settings;
  if (!source.empty()) settings.push_back("source=" + source.string());
  for (const auto& [key, amount] : amounts) {
    settings.push_back(fmt::format("{}={}", key, amount.first));
    if (amount.last != amount.first) settings.back() += fmt::format(":{}", amount.last);
    if (amount.radius > 0) settings.back() += fmt::format("~{}", amount.radius);
  }
  if (kind == Kind::time_mask)
    settings.push_back(fmt::format("domain={}", domain_names.at(static_cast<std::size_t>(domain))));
  return fmt::format("{}[{}]", definitions().at(static_cast<std::size_t>(kind)).name,
                     fmt::join(settings, ","));
}

}  // namespace asr
