#include "fine_tuning.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "transfer.h"

namespace asr {
namespace {

// Selects the first `count` layers. Empty if one of them is reinitialised, since that layer must then learn.
std::string layers_to_freeze(const TrainingConfig& config, Index count) {
  for (Index layer = 0; layer < count; ++layer) {
    if (any_selects(config.reset, fmt::format("layers.{}.weight", layer))) return {};
  }
  return count == 0 ? "" : fmt::format("layers.0-{}", count - 1);
}

// Whether the model can already write the language: it has a trained row for nearly every unit. Figures and
// rare units, which a few stray rows bring, do not count.
bool keeps_head(const TrainingConfig& config, const Vocabulary& known, const Vocabulary& wanted,
                std::span<const Labels> transcripts) {
  std::vector<Index> uses(wanted.classes());
  Index total = 0;
  for (const Labels& labels : transcripts) {
    for (const std::int32_t label : labels) ++uses[label];
    total += std::ssize(labels);
  }
  Index unknown_uses = total;
  const std::vector<std::pair<Index, Index>> shared = shared_rows(known, wanted);
  for (const auto& [from, to] : shared) unknown_uses -= std::exchange(uses[to], 0);
  Index unknown = 0;
  for (Index unit = 0; unit < wanted.blank(); ++unit) {
    const bool is_figure = wanted.spellings()[unit].find_first_not_of("0123456789") == std::string::npos;
    unknown += !is_figure && 2000 * uses[unit] > total ? 1 : 0;
  }
  return 9 * unknown <= std::ssize(shared) - 1 && 4 * unknown_uses < total &&
         !any_selects(config.reset, "output.weight");
}

}  // namespace

FineTuning::FineTuning(TrainingConfig& config, const std::optional<StoredModel>& start)
    : config_(config), length_given_(config.epochs > 0 || config.max_steps > 0) {
  if (!start || !start->description.fine_tuning) return;
  start_ = &*start;
  defaults_ = *start->description.fine_tuning;
  if (config.schedule.peak == 0 && config.optimizer.kind == OptimizerOptions::Kind::adamw)
    config.schedule.peak = defaults_.learning_rate;
  if (config.batch_size == 0 && config.batch_seconds == 0) config.batch_seconds = defaults_.batch_seconds;
  const std::string encoder = layers_to_freeze(config, defaults_.frozen_layers);
  const auto settles_it = [&](const std::string& layers) { return layers == encoder || layers == no_layers; };
  if (!encoder.empty() && std::ranges::none_of(config.freeze, settles_it))
    config.freeze.insert(config.freeze.begin(), encoder);
}

std::string FineTuning::finish(const Vocabulary& vocabulary, std::span<const Labels> transcripts,
                               double steps_an_epoch) const {
  if (start_ == nullptr) return {};
  // A new head writes only blanks for its first hundreds of steps.
  const bool kept = keeps_head(config_, start_->description.vocabulary, vocabulary, transcripts);
  const auto steps = static_cast<double>(kept ? defaults_.steps : defaults_.new_head_steps);
  if (!length_given_)
    config_.epochs = std::llround(std::clamp(std::ceil(steps / steps_an_epoch), 2.0, 100.0));
  return fmt::format("fine-tuning: {} head, {} frozen, peak rate {:g}{}", kept ? "its own" : "a new",
                     config_.freeze.empty() ? "none" : fmt::format("{}", fmt::join(config_.freeze, " and ")),
                     config_.schedule.peak, length_given_ ? "" : fmt::format(", {} epochs", config_.epochs));
}

}  // namespace asr
