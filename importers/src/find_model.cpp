// Finds the model file in a folder of training runs or of DeepSpeech checkpoints.

#include <charconv>

#include "asr/core/check.h"
#include "asr/importers/load_model.h"
#include "asr/models/run_files.h"
#include "deepspeech/import.h"

namespace asr {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view run_prefix = "asr-";

// The subfolders named asr-N, keyed by N with the highest first. The numbers may have gaps.
std::map<int, fs::path, std::greater<>> numbered_runs(const fs::path& folder) {
  std::map<int, fs::path, std::greater<>> runs;
  std::error_code unreadable;
  for (const fs::path& entry : fs::directory_iterator(folder, unreadable)) {
    const std::string name = entry.filename().string();
    int number = 0;
    if (name.starts_with(run_prefix)) std::from_chars(&name[run_prefix.size()], &name[name.size()], number);
    if (number > 0 && number < 1'000'000'000 && name == fmt::format("{}{}", run_prefix, number))
      runs[number] = entry;
  }
  return runs;
}

std::optional<fs::path> find_in_run(const fs::path& run, Pick pick, bool resumable) {
  // A run that has just started has a checkpoint but no model file yet, and is passed over.
  const auto first_of = [&](std::string_view model, std::string_view adapters,
                            std::string_view checkpoint) -> std::optional<fs::path> {
    const fs::path file = run / (fs::exists(run / model) ? model : adapters);
    if (!fs::exists(file)) return std::nullopt;
    // A LoRA run's optimiser state is that of its adapters, which a later run does not have.
    return resumable && fs::exists(run / checkpoint) && !fs::exists(run / adapters) ? run / checkpoint : file;
  };
  auto best = first_of(run_files::best_model, run_files::best_adapters, run_files::best_checkpoint);
  if (pick == Pick::best || (best && pick != Pick::last)) return best;
  return first_of(run_files::last_model, run_files::last_adapters, run_files::checkpoint);
}

}  // namespace

std::optional<fs::path> find_model(const fs::path& folder, Pick pick, bool resumable) {
  for (const auto& [number, run] : numbered_runs(folder)) {
    if (std::optional<fs::path> found = find_in_run(run, pick, resumable)) return found;
  }
  const std::optional<fs::path> own = find_in_run(folder, pick, resumable);
  return own ? own : deepspeech::find_checkpoint(folder, pick);
}

fs::path next_numbered_run(const fs::path& folder) {
  int next = 1;
  if (const auto runs = numbered_runs(folder); !runs.empty()) {
    const auto& [number, run] = *runs.begin();
    const bool used = fs::exists(run / run_files::checkpoint) || find_in_run(run, Pick::best_or_last, false);
    next = number + (used ? 1 : 0);
  }
  return folder / fmt::format("{}{}", run_prefix, next);
}

}  // namespace asr
