// An event file is in TFRecord format: each record is a size and a protocol buffer, both with a checksum.

#include "logs/tensorboard.h"

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <protozero/pbf_writer.hpp>

#include "asr/core/crc32c.h"
#include "asr/core/function_ref.h"
#include "asr/core/process.h"
#include "asr/core/utf8.h"

namespace asr {
namespace {

// Field numbers of the messages in TensorFlow's event.proto and summary.proto.
enum class EventField : std::uint8_t {
  wall_time = 1,
  step = 2,
  file_version = 3,
  summary = 5,
  session_log = 7
};
constexpr protozero::pbf_tag_type summary_value_field = 1;
constexpr protozero::pbf_tag_type value_tag_field = 1;
constexpr protozero::pbf_tag_type simple_value_field = 2;
constexpr protozero::pbf_tag_type session_status_field = 1;
constexpr int session_start_status = 1;

constexpr protozero::pbf_tag_type tag_of(EventField field) {
  return static_cast<protozero::pbf_tag_type>(field);
}

template <class Value>
std::string little_endian_bytes(Value value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

double unix_seconds() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

void write_event(File& file, FunctionRef<void(protozero::pbf_writer&)> add_fields) {
  std::string event;
  {
    protozero::pbf_writer writer(event);
    writer.add_double(tag_of(EventField::wall_time), unix_seconds());
    add_fields(writer);
  }
  const std::string size = little_endian_bytes<std::uint64_t>(event.size());
  file.write(size + little_endian_bytes(masked_crc32c(size)) + event +
             little_endian_bytes(masked_crc32c(event)));
}

}  // namespace

TensorBoardLog::TensorBoardLog(std::filesystem::path folder) : folder_(std::move(folder)) {
  make_folder(folder_ / "train");
}

File& TensorBoardLog::file_of(const std::string& run) {
  if (!files_.contains(run)) {
    make_folder(folder_ / run);
    File file(folder_ / run / fmt::format("events.out.tfevents.{:.0f}.asr.{}", unix_seconds(), process_id()),
              File::Mode::append);
    write_event(file, [](protozero::pbf_writer& event) {
      event.add_string(tag_of(EventField::file_version), "brain.Event:2");
    });
    // A session start makes TensorBoard discard what earlier sessions logged from this step on.
    write_event(file, [&](protozero::pbf_writer& event) {
      event.add_int64(tag_of(EventField::step), first_step_);
      protozero::pbf_writer(event, tag_of(EventField::session_log))
          .add_enum(session_status_field, session_start_status);
    });
    files_.emplace(run, std::move(file));
  }
  return files_.at(run);
}

void TensorBoardLog::add(const std::string& run, std::string_view tag, Index step, double value) {
  if (std::isnan(value)) return;
  write_event(file_of(run), [&](protozero::pbf_writer& event) {
    event.add_int64(tag_of(EventField::step), step);
    protozero::pbf_writer summary(event, tag_of(EventField::summary));
    protozero::pbf_writer scalar(summary, summary_value_field);
    scalar.add_string(value_tag_field, as_utf8(tag));
    scalar.add_float(simple_value_field, static_cast<float>(value));
  });
}

void TensorBoardLog::add(const StepReport& report) {
  if (first_step_ == 0) first_step_ = report.step;
  add("train", "step_loss", report.step, report.step_loss);
  add("train", "learning_rate", report.step, report.learning_rate);
  add("train", "audio_seconds_per_second", report.step, report.step_audio_seconds / report.step_seconds);
  add("train", "peak_mebibytes", report.step, static_cast<double>(report.memory.peak_bytes) / 0x1p20);
}

void TensorBoardLog::add(const EpochMetrics& metrics) {
  // If the run resumed during validation, the values that were logged for this step are kept.
  if (first_step_ == 0) first_step_ = metrics.step + 1;
  add("train", "epoch_loss", metrics.step, metrics.train_loss);
  add("dev", "step_loss", metrics.step, metrics.dev_loss);
  add("dev", "wer", metrics.step, metrics.dev_wer);
  for (const SetMetrics& set : metrics.sets) {
    add(set.watched ? "metrics" : "dev", "step_loss/" + set.name, metrics.step, set.loss);
    add(set.watched ? "metrics" : "dev", "wer/" + set.name, metrics.step, set.wer);
  }
}

}  // namespace asr
