#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "asr/core/check.h"
#include "asr/core/parse.h"
#include "audio/ffmpeg/ffmpeg.h"

namespace asr {
namespace {

// ffprobe writes most numbers as strings. Returns NaN for one that is absent.
double probed_number(const nlohmann::json& object, const char* key) {
  const nlohmann::json value = object.value(key, nlohmann::json(""));
  return value.is_number() ? value.get<double>() : to_number(value.get<std::string>());
}

// The first audio track that is marked as the default, or else the first. Null if there is none.
const nlohmann::json* choose_track(const nlohmann::json& streams) {
  const nlohmann::json* first = nullptr;
  for (const nlohmann::json& stream : streams) {
    if (stream.value("codec_type", "") != "audio") continue;
    if (stream.at("disposition").value("default", 0) == 1) return &stream;
    if (first == nullptr) first = &stream;
  }
  return first;
}

// What ffprobe's warnings tell.
struct ProbeWarnings {
  bool guesses_duration = false;
  bool has_second_index = false;  // of an MP4

  void add(std::string_view text) {
    guesses_duration |= text.starts_with("Estimating duration from bitrate");
    has_second_index |= text.starts_with("Found duplicated MOOV");
  }
};

// These demuxers read a truncated file without complaint.
bool is_shorter_than_stated(const nlohmann::json& format, const nlohmann::json& streams,
                            const ProbeWarnings& warnings) {
  // FFmpeg drops an ASF header's duration if the file does not have the header's size.
  if (format.at("format_name") == "asf") return !format.contains("duration") || warnings.guesses_duration;
  if (format.at("format_name") == "flv")
    return format.contains("tags") &&
           probed_number(format["tags"], "filesize") > probed_number(format, "size");
  if (format.at("format_name") != "avi" || streams.empty()) return false;
  // FFmpeg scales the duration down to the bytes that are there, and leaves the header's count of frames.
  constexpr double placeholder = 0x1p30;
  const double frames = probed_number(streams[0], "nb_frames");
  return frames < placeholder && probed_number(streams[0], "duration_ts") < 0.99 * frames;
}

std::string channel_layout_of(const nlohmann::json& track) {
  std::string layout = track.value("channel_layout", "unknown");
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '(' || letter == ')';
  };
  if (layout != "unknown" && std::ranges::all_of(layout, is_plain)) return layout;
  return fmt::format("{}C", track.value("channels", 0));
}

MediaInfo read_probe_report(const nlohmann::json& report, const ProbeWarnings& warnings) {
  constexpr int highest_guess_score = 25;
  const auto or_zero = [](double seconds) { return std::isfinite(seconds) ? seconds : 0; };
  const nlohmann::json& format = report.at("format");
  const nlohmann::json& streams = report.at("streams");
  MediaInfo info{.format = format.at("format_name"),
                 .is_guess = format.value("probe_score", 0) <= highest_guess_score,
                 .is_truncated = is_shorter_than_stated(format, streams, warnings),
                 .start = or_zero(probed_number(format, "start_time")),
                 .seconds = or_zero(probed_number(format, "duration"))};
  const nlohmann::json* const track = choose_track(streams);
  if (track == nullptr) return info;
  const double end = probed_number(*track, "start_time") + probed_number(*track, "duration") - info.start;
  if (end > 0 && end < info.seconds) info.seconds = end;
  // A fragmented MP4, which counts no frames, may repeat its index and is still read to the end.
  info.is_joined = warnings.has_second_index && track->contains("nb_frames");
  info.track = track->at("index");
  info.codec = track->value("codec_name", "unknown");
  info.sample_rate = static_cast<int>(or_zero(probed_number(*track, "sample_rate")));
  info.channels = track->value("channels", 0);
  info.channel_layout = channel_layout_of(*track);
  return info;
}

}  // namespace

std::optional<MediaInfo> probe_media(const std::string& name, const File& file, std::string& refusal) {
  constexpr const char* entries =
      "format=format_name,probe_score,start_time,duration,size:format_tags=filesize:"
      "stream=index,codec_type,codec_name,sample_rate,channels,channel_layout,start_time,duration,"
      "duration_ts,nb_frames:stream_disposition=default";
  FfmpegRun run("ffprobe", name, file, {"-loglevel", "repeat+level+warning", "-flv_full_metadata", "1"},
                {"-of", "json", "-show_entries", entries});
  ProbeWarnings warnings;
  while (run.receive()) {
    while (const std::optional<FfmpegMessage> message = run.take_message()) {
      warnings.add(message->text);
      if (refusal.empty() && !message->is_warning) refusal = message->whole();
    }
  }
  if (run.has_failed()) return std::nullopt;
  try {
    return read_probe_report(nlohmann::json::parse(run.received(ChildProcess::Pipe::output)), warnings);
  } catch (const nlohmann::json::exception&) {
    fail(ErrorKind::io, "{}: ffprobe's report cannot be understood; install FFmpeg 5.1 or later", name);
  }
}

}  // namespace asr
