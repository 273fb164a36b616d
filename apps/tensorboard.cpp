// An event file is a list of protocol buffers, each after its size. Both have checksums.

#include "tensorboard.h"

#include <fmt/format.h>

#include <chrono>
#include <cmath>

#include "asr/core/crc32c.h"
#include "asr/core/process.h"
#include "asr/core/utf8.h"

namespace asr::app {
namespace {

template <class Value>
std::string fixed(Value value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
  return bytes + static_cast<char>(value);
}

enum Wire : std::uint8_t { variable = 0, eight_bytes = 1, sized = 2, four_bytes = 5 };

std::string field(unsigned number, Wire wire, const std::string& bytes) {
  return varint((8 * number) + wire) + (wire == sized ? varint(bytes.size()) : "") + bytes;
}

double now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

void write_event(File& file, const std::string& fields) {
  const std::string event = field(1, eight_bytes, fixed(now())) + fields;
  const std::string size = fixed<std::uint64_t>(event.size());
  file.write(size + fixed(masked_crc32c(size)) + event + fixed(masked_crc32c(event)));
}

}  // namespace

TensorBoardLog::TensorBoardLog(std::filesystem::path folder) : folder_(std::move(folder)) {
  make_folder(folder_ / "train");
}

File& TensorBoardLog::file_of(const std::string& run) {
  if (!files_.contains(run)) {
    make_folder(folder_ / run);
    File file(folder_ / run / fmt::format("events.out.tfevents.{:.0f}.asr.{}", now(), process_id()),
              File::Mode::append);
    write_event(file, field(3, sized, "brain.Event:2"));
    // A session's start: TensorBoard forgets what an earlier one logged from this step on.
    write_event(file,
                field(2, variable, varint(first_step_)) + field(7, sized, field(1, variable, varint(1))));
    files_.emplace(run, std::move(file));
  }
  return files_.at(run);
}

void TensorBoardLog::add(const std::string& run, std::string_view tag, Index step, double value) {
  if (std::isnan(value)) return;
  const std::string scalar =
      field(1, sized, as_utf8(tag)) + field(2, four_bytes, fixed(static_cast<float>(value)));
  write_event(file_of(run), field(2, variable, varint(step)) + field(5, sized, field(1, sized, scalar)));
}

void TensorBoardLog::add(const StepReport& report) {
  if (first_step_ == 0) first_step_ = report.step;
  add("train", "step_loss", report.step, report.step_loss);
  add("train", "learning_rate", report.step, report.rate);
  add("train", "audio_seconds_per_second", report.step, report.step_audio_seconds / report.step_seconds);
  add("train", "peak_mebibytes", report.step, static_cast<double>(report.memory.peak_bytes) / 0x1p20);
}

void TensorBoardLog::add(const EpochMetrics& metrics) {
  if (first_step_ == 0)
    first_step_ = metrics.step + 1;  // resumed in validation: that step's own figures stand
  add("train", "epoch_loss", metrics.step, metrics.train_loss);
  add("dev", "step_loss", metrics.step, metrics.dev_loss);
  add("dev", "wer", metrics.step, metrics.dev_wer);
  for (const SetMetrics& set : metrics.sets) {
    add(set.watched ? "metrics" : "dev", "step_loss/" + set.name, metrics.step, set.loss);
    add(set.watched ? "metrics" : "dev", "wer/" + set.name, metrics.step, set.wer);
  }
}

}  // namespace asr::app
