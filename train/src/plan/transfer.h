#pragma once

// Transfer learning: copies weights and optimiser state from the initial model, and freezes layers.

#include "asr/models/model.h"
#include "asr/train/options.h"

namespace asr {

/// This entry in `TrainingOptions::freeze` stops the initial model's default layers from being frozen.
constexpr std::string_view no_layers = "none";

/// Returns true if one of the patterns, from `freeze` or `reset`, matches the parameter's name.
bool any_selects(std::span<const std::string> patterns, std::string_view name);
/// Returns pairs of indices into `known` and `wanted`: first for the blank, then for each token that both
/// vocabularies have. A token also matches the same letters in the other case.
std::vector<std::pair<Index, Index>> shared_rows(const Vocabulary& known, const Vocabulary& wanted);

/// Copies the initial model's weights, except those in `options.reset`, and freezes `options.freeze`. In a
/// tensor with a row for each class, it copies the rows of the blank and of the tokens that both models have.
void load_initial_weights(Context& ctx, const StoredModel& initial, const TrainingOptions& options,
                          Model& model);

/// The metadata with which a LoRA file finds and checks its base, besides the path. Throws if `initial`
/// cannot be one.
Metadata describe_lora_base(const StoredModel& initial, const TrainingOptions& options);
/// Gives a model the matrices of the initial model's blocks as they are stored, without a copy.
Parameters::Source block_matrices_of(const StoredModel& initial, const TrainingOptions& options);
/// Like `load_initial_weights`, for a model that was made with `block_matrices_of`. It adds the adapters, and
/// freezes every weight that is as the initial model has it.
void load_lora_base(Context& ctx, const StoredModel& initial, const TrainingOptions& options, Model& model);

/// Copies the optimiser's moments and step count from the initial model, by the rules of
/// `load_initial_weights`. Returns a warning if the file lacks some moments, and otherwise an empty string.
std::string load_initial_moments(Context& ctx, const StoredModel& initial, const TrainingOptions& options,
                                 const Model& model, Optimizer& optimizer);

}  // namespace asr
