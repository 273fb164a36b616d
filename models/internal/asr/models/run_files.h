#pragma once

// The names of the files in a run directory, which is the output folder of one training run.

#include <string_view>

namespace asr::run_files {

/// The model of the epoch with the best validation score.
constexpr std::string_view best_model = "best.safetensors";
/// The model of the latest epoch.
constexpr std::string_view last_model = "last.safetensors";
/// A LoRA run keeps only the adapters of those two while it trains, and writes the merged model at its end.
constexpr std::string_view best_adapters = "best-lora.safetensors";
constexpr std::string_view last_adapters = "last-lora.safetensors";
/// The latest weights and optimiser state, from which the run resumes.
constexpr std::string_view checkpoint = "checkpoint.safetensors";
/// The weights and optimiser state of the best epoch.
constexpr std::string_view best_checkpoint = "checkpoint-best.safetensors";
/// An older checkpoint that is kept is named by this prefix, its step number and ".safetensors".
constexpr std::string_view numbered_checkpoint_prefix = "checkpoint-";
/// The training settings, with every default filled in.
constexpr std::string_view config = "config.toml";
/// One JSON object for each validation, with its losses and error rates.
constexpr std::string_view metrics = "metrics.jsonl";
/// The training loss as the run goes, with one JSON object for each step or group of steps.
constexpr std::string_view steps = "steps.jsonl";
/// The validation scores of the model that fine-tuning started from.
constexpr std::string_view start_metrics = "start.json";
/// A manifest of the rows that were held out for validation, when no dev set was given.
constexpr std::string_view held_out = "held-out.jsonl";
/// The starting model's transcripts of the rows, kept so that resuming need not make them again.
constexpr std::string_view drafts = ".drafts.json";

}  // namespace asr::run_files
