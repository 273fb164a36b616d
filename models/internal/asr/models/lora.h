#pragma once

// Low-rank adaptation (LoRA): a run trains two thin matrices for each large one, and stores only those. Its
// files stand for the base model with the adapters merged in.

#include "asr/models/stored_model.h"

namespace asr {

constexpr FileFormat lora_format{"asr-lora", 1};

/// The keys under which a LoRA file's metadata names its base model, and says how to merge it.
namespace lora_keys {
constexpr const char* base_path = "initial_model";
/// What followed the path in the model's name, such as ":fra" for MMS. It may be empty.
constexpr const char* base_suffix = "variant";
constexpr const char* base_checksum = "weights_checksum";
/// The factor by which the adapters are multiplied when they are merged.
constexpr const char* scale = "lora_scale";
}  // namespace lora_keys

/// True for a parameter of a Transformer or Conformer block, in the encoder or in an attention decoder.
bool is_in_block(const Architecture& architecture, std::string_view parameter);

/// A checksum of the blocks' matrices, which are what adapters are trained against.
std::string checksum_of_blocks(const StoredModel& model);

/// Returns the model that a LoRA file stands for. It changes the base's tensors in place, so nothing else may
/// use them. Throws if the base is not the one that the file was trained on.
StoredModel merge_lora(const StoredModel& base, const TensorFile& adapters);

}  // namespace asr
