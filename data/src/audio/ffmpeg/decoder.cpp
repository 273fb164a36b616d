// Decodes audio with the ffmpeg program, which writes the samples to one pipe, and each packet's timestamp
// and size to another. Gaps in the timestamps are filled here, because FFmpeg's aresample filter would hold
// all of a gap's silence in memory.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/parse.h"
#include "asr/core/words.h"
#include "audio/audio_decoder.h"
#include "audio/ffmpeg/ffmpeg.h"
#include "audio/format_detection.h"

namespace asr {
namespace {

// How the versions of ffmpeg report a packet that they could not decode.
constexpr std::array failed_packet_messages{"Error while decoding", "Error submitting packet",
                                            "Decoding error"};

class FfmpegDecoder final : public AudioDecoder {
 public:
  FfmpegDecoder(std::string name, const File& file, MediaInfo info)
      : name_(std::move(name)), file_(file), info_(std::move(info)) {}

  // The length is left out, because a container's may be an estimate or that of its video.
  Layout layout() const override { return {info_.sample_rate, info_.channels}; }
  double expected_seconds() const override { return info_.seconds; }
  bool has_reliable_duration() const override { return is_mp4() || info_.format.starts_with("matroska"); }

  Index read(std::span<float> interleaved) override {
    if (!run_) start({});
    while (silence_ == 0 && sound_ == 0) {
      const std::optional<Packet> packet = next_packet();
      if (!packet) return 0;
      place(*packet);
    }
    const bool is_silence = silence_ > 0;
    Index& left = is_silence ? silence_ : sound_;
    const Index frames = std::min(left, std::ssize(interleaved) / info_.channels);
    const std::span<float> block = interleaved.first(frames * info_.channels);
    if (is_silence) {
      std::ranges::fill(block, 0.0F);
    } else {
      take_samples(block);
    }
    left -= frames;
    position_ += frames;
    return frames;
  }

  // Only formats with an index are sought in, since in others FFmpeg may land in the middle of a packet.
  bool seek(Index frame) override {
    constexpr double warm_up_seconds = 1;  // A codec needs the packets before those that are wanted.
    const double from = (static_cast<double>(frame) / info_.sample_rate) - warm_up_seconds;
    if (from > 0) {
      if (from > info_.seconds || !(is_mp4() || info_.format.starts_with("matroska"))) return false;
      start({"-noaccurate_seek", "-ss", fmt::format("{:.6f}", from)});
      const std::optional<Packet> packet = next_packet();
      if (!packet || packet->start < 0 || packet->start > static_cast<double>(frame)) return false;
      position_ = std::llround(packet->start);
      place(*packet);
    }
    for (std::vector<float> skipped; position_ < frame;) {
      skipped.resize(std::min<Index>(frame - position_, 4096) * info_.channels);
      if (read(skipped) == 0) return false;
    }
    return true;
  }

  // Only MXF both states its track's exact length and ends without complaint before it.
  bool is_cut_short(Index frames) const override {
    constexpr double slack_seconds = 0.5;
    return info_.is_truncated || (info_.format == "mxf" && static_cast<double>(frames) / info_.sample_rate <
                                                               info_.seconds - slack_seconds);
  }
  std::optional<Part> next_part() const override { return std::nullopt; }

 private:
  struct Packet {
    double start;  // in frames from the start of playback
    Index frames;
  };

  bool is_mp4() const { return info_.format.starts_with("mov"); }

  // A capture of a broadcast, or one part of a DVD, starts and ends in the middle of a packet.
  bool is_broadcast() const {
    constexpr std::array<std::string_view, 7> formats{"aac", "ac3", "dts", "eac3", "loas", "mpeg", "mpegts"};
    return std::ranges::find(formats, info_.format) != formats.end();
  }

  void start(std::vector<std::string> input_options) {
    input_options.insert(input_options.end(), {"-nostdin", "-copyts", "-filter_threads", "1"});
    if (!is_broadcast()) input_options.emplace_back("-xerror");
    // The format is fixed, since a broadcast may change it midway. Muxers refuse timestamps that go back.
    const std::string filters = fmt::format(
        "aformat=sample_fmts=flt:sample_rates={}:channel_layouts={},asetpts='max(PREV_OUTPTS+1,PTS)'",
        info_.sample_rate, info_.channel_layout);
    std::vector<std::string> outputs;
    for (const auto& [muxer, pipe] : {std::pair("f32le", "pipe:1"), std::pair("framecrc", "pipe:3")}) {
      outputs.insert(outputs.end(), {"-map", fmt::format("0:{}", info_.track), "-af", filters, "-c:a",
                                     "pcm_f32le", "-f", muxer, pipe});
    }
    run_ = std::make_unique<FfmpegRun>("ffmpeg", name_, file_, input_options, outputs);
  }

  // FFmpeg carries on after some damage, and only logs it. Errors about the picture do not matter, and
  // neither do those about an MP4's chapters and metadata.
  void check(const FfmpegMessage& error) {
    constexpr int partial_packets = 4;  // The most that the two ends of a broadcast spoil.
    const bool is_from_codec = error.component.find(info_.codec) != std::string::npos;
    if (is_from_codec || error.component.empty() || error.component == info_.format)
      last_error_ = error.whole();
    if (is_broadcast()) {
      const auto reports_it = [&](std::string_view start) { return error.text.starts_with(start); };
      if (std::ranges::any_of(failed_packet_messages, reports_it) && ++failed_packets_ > partial_packets)
        fail_as_damaged(error.whole());
    } else if (error.component == info_.format ? !is_mp4() || error.text.ends_with("partial file")
                                               : is_from_codec) {
      fail_as_damaged(error.whole());
    }
  }

  [[noreturn]] void fail_as_damaged(std::string_view reason) const {
    fail(
        "{}: the recording is cut short, damaged or in an unknown codec after {:.2f} s (\"{}\"); copy or "
        "fetch it again, or save what can be read: {}",
        name_, static_cast<double>(position_) / info_.sample_rate, reason, ffmpeg_command(name_));
  }

  // Returns false once ffmpeg has ended well.
  bool receive() {
    const bool more = run_->receive();
    while (const std::optional<FfmpegMessage> error = run_->take_message()) check(*error);
    if (run_->has_failed()) fail_as_damaged(last_error_);
    return more;
  }

  // After its comments, the framecrc muxer writes lines of "stream, dts, pts, frames, bytes, checksum".
  std::optional<Packet> next_packet() {
    std::string& lines = run_->received(ChildProcess::Pipe::extra);
    std::string line;
    while (line.empty() || line.starts_with('#')) {
      while (lines.find('\n') == std::string::npos) {
        if (!receive()) return std::nullopt;
      }
      line = lines.substr(0, lines.find('\n'));
      lines.erase(0, line.size() + 1);
    }
    std::ranges::replace(line, ',', ' ');
    const std::vector<std::string_view> fields = words_of(line);
    const auto field = [&](std::size_t i) { return i < fields.size() ? to_number(fields[i]) : std::nan(""); };
    const double frames = field(4) / sizeof(float) / info_.channels;
    require(std::isfinite(field(2)) && frames >= 0 && frames < 0x1p31 && frames == std::floor(frames),
            ErrorKind::io, "{}: FFmpeg's output cannot be understood; install FFmpeg 5.1 or later", name_);
    return Packet{field(2) - (info_.start * info_.sample_rate), static_cast<Index>(frames)};
  }

  // Queues a packet, after silence if it is late. An early packet follows the last, so no sound is dropped.
  void place(const Packet& packet) {
    constexpr double jitter_seconds = 0.1;
    constexpr double free_silence_seconds = 3600;
    constexpr double silence_per_sound = 10;
    const double gap = packet.start - static_cast<double>(position_);
    if (gap > (position_ == 0 ? 0 : jitter_seconds * info_.sample_rate)) {
      const double allowed = (free_silence_seconds * info_.sample_rate) +
                             (silence_per_sound * static_cast<double>(position_ - total_silence_));
      require(static_cast<double>(total_silence_) + gap <= allowed,
              "{}: its timestamps jump from {:.2f} s to {:.2f} s, and leave too much silence to be right; to "
              "close the gaps, convert it: {}",
              name_, static_cast<double>(position_) / info_.sample_rate, packet.start / info_.sample_rate,
              ffmpeg_command(name_));
      silence_ = std::llround(gap);
      total_silence_ += silence_;
    }
    sound_ = packet.frames;
  }

  void take_samples(std::span<float> block) {
    std::string& bytes = run_->received(ChildProcess::Pipe::output);
    while (bytes.size() - used_bytes_ < block.size_bytes()) {
      if (!receive()) fail_as_damaged("FFmpeg's output ended early");
    }
    std::memcpy(block.data(), &bytes[used_bytes_], block.size_bytes());
    used_bytes_ += block.size_bytes();
    // Dropping the used bytes only now and then keeps the copying linear.
    if (used_bytes_ > bytes.size() / 2) bytes.erase(0, std::exchange(used_bytes_, 0));
  }

  std::string name_;
  const File& file_;
  MediaInfo info_;
  std::unique_ptr<FfmpegRun> run_;  // null until the first read or seek
  std::string last_error_;
  int failed_packets_ = 0;
  std::size_t used_bytes_ = 0;  // the bytes at the start of ffmpeg's output that have been read already
  Index position_ = 0;
  Index silence_ = 0;  // the frames of silence, and then of sound, that remain of the current packet
  Index sound_ = 0;
  Index total_silence_ = 0;
};

}  // namespace

std::unique_ptr<AudioDecoder> open_with_ffmpeg(const std::string& name, const File& file, bool is_media,
                                               std::string& refusal) {
  std::optional<MediaInfo> info = probe_media(name, file, refusal);
  if (!info || (info->is_guess && !is_media)) return nullptr;
  require(info->track >= 0, "{}: has no audio track; give a recording with sound", name);
  require(!info->is_joined,
          "{}: holds several MP4 files end to end, and only the first can be read; give the files separately",
          name);
  if (info->channels > 0 && info->sample_rate > 0)
    return std::make_unique<FfmpegDecoder>(name, file, *std::move(info));
  refusal = "its audio track has no readable sound";
  return nullptr;
}

}  // namespace asr
