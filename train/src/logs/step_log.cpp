#include "logs/step_log.h"

#include <nlohmann/json.hpp>
#include <sstream>

#include "asr/core/output_file.h"

namespace asr {

void StepLog::open(Index first_step) {
  std::error_code absent;
  std::istringstream earlier(std::filesystem::exists(path_, absent) ? read_file(path_) : "");
  std::string kept;
  for (std::string line; std::getline(earlier, line);) {
    // A crash may have truncated the last line, so a parse error is not fatal.
    const auto record = nlohmann::json::parse(line, nullptr, false);
    if (record.contains("step") && record["step"] < first_step) kept += line + "\n";
  }
  replace_file(path_, kept);
  file_.emplace(path_, File::Mode::append);
}

void StepLog::add(const StepReport& report) {
  if (!file_) open(report.step);
  latest_ = report;
  loss_sum_ += report.step_loss;
  seconds_ += report.step_seconds;
  audio_seconds_ += report.step_audio_seconds;
  if (++steps_ * 1000 >= report.step) flush();
}

void StepLog::flush() {
  if (steps_ == 0 || !file_) return;
  const nlohmann::ordered_json record{
      {"step", latest_.step},
      {"epoch", latest_.epoch},
      {"loss", loss_sum_ / static_cast<double>(steps_)},
      {"learning_rate", latest_.learning_rate},
      {"audio_seconds_per_second", audio_seconds_ / seconds_},
      {"peak_bytes", latest_.memory.peak_bytes},
      {"reserved_bytes", latest_.memory.live_bytes + latest_.memory.cached_bytes}};
  file_->write(record.dump() + "\n");
  steps_ = 0;
  loss_sum_ = seconds_ = audio_seconds_ = 0;
}

}  // namespace asr
