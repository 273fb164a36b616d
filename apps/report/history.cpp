#include "report/history.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "asr/core/check.h"
#include "asr/core/units.h"
#include "asr/models/run_files.h"

namespace asr::app {
namespace {

using Records = std::vector<nlohmann::json>;

// Returns a numeric field of a log record, or NaN if the record does not have it.
double number_in(const nlohmann::json& record, const char* key) {
  return record.contains(key) && record[key].is_number() ? record[key].get<double>() : std::nan("");
}

Records read_records(const std::filesystem::path& path) {
  std::error_code absent;
  std::istringstream lines(std::filesystem::exists(path, absent) ? read_file(path) : "");
  Records records;
  Index number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    nlohmann::json record = nlohmann::json::parse(line, nullptr, false);
    if (record.is_discarded() && lines.eof()) break;  // The trainer is still writing this last line.
    require(number_in(record, "step") >= 0 && number_in(record, "step") < 1e15,
            "{}:{}: is not a record of a step; delete the line", path.string(), number);
    records.push_back(std::move(record));
  }
  return records;
}

Curve curve_of(const std::string& name, const Records& records, const char* key, double scale = 1) {
  Curve curve{name};
  for (const nlohmann::json& record : records)
    curve.points.push_back({number_in(record, "step"), scale * number_in(record, key)});
  return curve;
}

// Splits the epoch records into separate records for each dev or watched manifest.
std::map<std::string, Records> records_by_set(const Records& epochs) {
  std::map<std::string, Records> sets;
  for (const nlohmann::json& epoch : epochs) {
    for (nlohmann::json set : epoch.value("sets", nlohmann::json::array())) {
      if (!set.contains("name") || !set["name"].is_string()) continue;
      set["step"] = epoch["step"];
      sets[set["name"].get<std::string>()].push_back(set);
    }
  }
  return sets;
}

std::string summary_of(const Records& epochs, double steps) {
  if (epochs.empty()) return fmt::format("Step {:.0f} of the first epoch.", steps);
  double seconds = 0;
  for (const nlohmann::json& epoch : epochs) seconds += std::fmax(number_in(epoch, "seconds"), 0);
  std::string summary = fmt::format("Epoch {:g}, step {:.0f}, after {} of training.",
                                    number_in(epochs.back(), "epoch"), steps, format_duration(seconds));
  const auto wer_of = [](const nlohmann::json& epoch) {
    return std::fmin(number_in(epoch, "dev_wer"), HUGE_VAL);
  };
  if (const auto best = std::ranges::min_element(epochs, {}, wer_of); std::isfinite(wer_of(*best)))
    summary += fmt::format(" The lowest dev WER is {:.2f}%, first reached in epoch {:g}.",
                           100 * wer_of(*best), number_in(*best, "epoch"));
  return summary;
}

}  // namespace

History read_history(const std::filesystem::path& run) {
  std::error_code absent;
  require(std::filesystem::exists(run / "metrics.jsonl", absent), ErrorKind::not_found,
          "{}: is not a run directory, which has a metrics.jsonl; give the --out of asr train", run.string());
  const Records epochs = read_records(run / "metrics.jsonl");
  const Records steps = read_records(run / run_files::steps);
  require(!epochs.empty() || !steps.empty(), "{}: has not made a step yet; try again when it has",
          run.string());

  Chart losses{"Loss", {curve_of("train", steps, "loss"), curve_of("dev", epochs, "dev_loss")}, true};
  if (steps.empty()) losses.curves[0] = curve_of("train", epochs, "train_loss");
  Chart errors{"Word error rate, %", {curve_of("dev", epochs, "dev_wer", 100)}};
  for (const auto& [name, records] : records_by_set(epochs)) {
    losses.curves.push_back(curve_of(name, records, "loss"));
    errors.curves.push_back(curve_of(name, records, "wer", 100));
  }
  History history{
      {losses,
       errors,
       {"Learning rate", {curve_of("rate", steps, "learning_rate")}},
       {"Throughput, seconds of audio per second", {curve_of("train", steps, "audio_seconds_per_second")}},
       {"Tensor memory, MiB",
        {curve_of("peak", steps, "peak_bytes", 0x1p-20),
         curve_of("reserved", steps, "reserved_bytes", 0x1p-20)}}}};
  for (const Records* records : {&epochs, &steps}) {
    for (const nlohmann::json& record : *records)
      history.last_step = std::max(history.last_step, number_in(record, "step"));
  }
  history.summary = summary_of(epochs, history.last_step);
  return history;
}

}  // namespace asr::app
