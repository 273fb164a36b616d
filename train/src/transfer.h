#pragma once

// What a run takes over from a trained model.

#include "asr/models/model.h"
#include "asr/train/config.h"

namespace asr {

/// Among the frozen layers, this stops any from being frozen by default.
constexpr std::string_view no_layers = "none";

/// Whether --freeze or --reset with these patterns reaches the parameter.
bool any_selects(std::span<const std::string> patterns, std::string_view name);
/// The known and the wanted row of the blank, and of each unit that both have, if only in another case.
std::vector<std::pair<Index, Index>> shared_rows(const Vocabulary& known, const Vocabulary& wanted);

/// Copies its weights, but for the layers that are reset, and freezes what the settings say. Of the rows that
/// stand for classes, the blank and each symbol that it knows keep theirs.
void inherit_weights(Context& ctx, const StoredModel& start, const TrainingConfig& config, Model& model);

/// The same for the optimiser's moments, and its count of steps. Returns a note if the file lacks some.
std::string inherit_moments(Context& ctx, const StoredModel& start, const TrainingConfig& config,
                            const Model& model, Optimizer& optimizer);

}  // namespace asr
