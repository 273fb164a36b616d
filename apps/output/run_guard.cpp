#include "output/run_guard.h"

#include "asr/core/error.h"
#include "asr/models/run_files.h"
#include "asr/train/options.h"

namespace asr::app {
namespace {

// Returns true if the settings file is exactly as asr writes it, so that rewriting it loses no comment or
// edit. `asr deepspeech` and an earlier failed attempt leave such a file in the run directory.
bool is_written_by_asr(const std::filesystem::path& settings) {
  try {
    return TrainingOptions::read(settings).to_toml() == read_file(settings);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

// A run writes its checkpoint first. So in a folder without one, files with these names belong to the user.
void check_run_directory(const std::filesystem::path& run, const OutputGuard& guard) {
  std::error_code absent;
  if (std::filesystem::exists(run / run_files::checkpoint, absent)) return;
  for (const std::string_view name :
       {run_files::best_model, run_files::last_model, run_files::best_checkpoint, run_files::metrics,
        run_files::steps, run_files::start_metrics, run_files::config, run_files::best_adapters,
        run_files::last_adapters, run_files::held_out}) {
    const std::filesystem::path file = run / name;
    if (std::filesystem::exists(file, absent) && !(name == run_files::config && is_written_by_asr(file)))
      guard.check(file);
  }
}

}  // namespace asr::app
