#include "audio/file_reader.h"

#include <cmath>

#include "asr/core/check.h"
#include "asr/core/limits.h"
#include "audio/ffmpeg/ffmpeg.h"
#include "audio/format_detection.h"

namespace asr {
namespace {

// An MP3 may start with padding or in mid-frame. A short run of frames is only a packet in some container.
std::unique_ptr<AudioDecoder> search_for_mp3(ByteRange bytes) {
  constexpr Index longest_packet = 4096;
  const std::optional<Part> mpeg = find_mpeg(bytes, WindowedFile::window);
  return mpeg && mpeg->bytes.size() > std::min(mpeg->rest.size(), longest_packet) ? open_with_mpg123(*mpeg)
                                                                                  : nullptr;
}

}  // namespace

AudioFileReader::AudioFileReader(const std::filesystem::path& path, const Excerpt& excerpt,
                                 double max_seconds)
    : name_(path.string()), file_(path), excerpt_(excerpt), max_seconds_(max_seconds) {
  begin_first_part();
}

AudioFileReader::AudioFileReader(const std::string& name, std::string_view contents, const Excerpt& excerpt,
                                 double max_seconds)
    : name_(name), file_(name, contents), excerpt_(excerpt), max_seconds_(max_seconds) {
  begin_first_part();
}

void AudioFileReader::restart(int channel) {
  excerpt_.channel = channel;
  part_start_ = 0;
  gave_any_ = false;
  mixer_ = {};
  begin_first_part();
}

std::optional<double> AudioFileReader::expected_seconds() const {
  const double end = std::min(stated_end_, excerpt_.end);
  return std::isfinite(end) ? std::optional(std::max(end - excerpt_.start, 0.0)) : std::nullopt;
}

void AudioFileReader::begin_first_part() {
  require(file_.size() > 0, "{}: the file is empty (0 bytes); record or fetch it again", name_);
  const ByteRange all(file_);
  if (excerpt_.stored_at == 0) {
    begin_part(first_part(all));
    return;
  }
  const ByteRange own = all.from(excerpt_.stored_at + 4).first(all.big_endian(excerpt_.stored_at, 4));
  begin_part(own.has(0, "RIFF") ? first_part(own)
                                : Part{.bytes = own, .rest = own.first(0), .raw_opus = true});
}

std::unique_ptr<AudioDecoder> AudioFileReader::open(const Part& part) {
  if (part.raw_opus) {
    std::unique_ptr<AudioDecoder> decoder = open_with_opus(part);
    require(decoder != nullptr, "{}: the recording is neither WAV nor Opus; build the file again", name_);
    return decoder;
  }
  // The Ogg header is checked here, because libsndfile leaks memory when it opens a damaged one.
  require(!part.bytes.has(0, "OggS") || has_whole_header(part.bytes),
          "{}: the recording is cut short or damaged at its start; copy or fetch it again", name_);
  std::string refusal;
  if (std::unique_ptr<AudioDecoder> decoder =
          part.mpeg ? open_with_mpg123(part) : open_with_sndfile(part, refusal))
    return decoder;
  file_.require_no_read_error();
  require(!part.cut_short, "{}: the recording is cut short or damaged at its start; copy or fetch it again",
          name_);
  if (!needs_ffmpeg(part.bytes)) {
    refuse_if_not_audio(name_, part.bytes);
    if (std::unique_ptr<AudioDecoder> decoder = search_for_mp3(part.bytes)) return decoder;
  }
  // FFmpeg reads whole files, so it cannot take a later part of one.
  const bool is_whole_file = part_start_ == 0 && excerpt_.stored_at == 0;
  require(is_whole_file || !needs_ffmpeg(part.bytes),
          "{}: holds a recording in a format that cannot be joined to others; convert each on its own",
          name_);
  if (is_whole_file && is_ffmpeg_installed()) {
    const bool is_media = has_media_signature(part.bytes);
    std::string reason;
    if (std::unique_ptr<AudioDecoder> decoder = open_with_ffmpeg(name_, file_.as_file(), is_media, reason))
      return decoder;
    if (is_media && refusal.empty()) refusal = reason;
  }
  refuse_unreadable(name_, part.bytes, refusal);
}

void AudioFileReader::begin_part(const Part& part) {
  decoder_ = open(part);
  layout_ = decoder_->layout();
  require(
      layout_.sample_rate >= limits::lowest_sample_rate && layout_.sample_rate <= limits::highest_sample_rate,
      "{}: its header gives a sample rate of {} Hz, outside {} to {}; export it again", name_,
      layout_.sample_rate, limits::lowest_sample_rate, limits::highest_sample_rate);
  require(excerpt_.channel <= layout_.channels, "{}: has no channel {}, since its channel count is {}", name_,
          excerpt_.channel, layout_.channels);

  const double stated = decoder_->expected_seconds();
  stated_end_ = stated > 0 ? part_start_ + stated : std::numeric_limits<double>::infinity();
  if (std::isinf(excerpt_.end) && time_of(layout_.frames) > excerpt_.listed_seconds + excerpt_.listed_slack)
    excerpt_.end = excerpt_.listed_seconds;
  require_within_limit(time_of(layout_.frames));
  if (decoder_->has_reliable_duration()) require_within_limit(part_start_ + stated - 1);

  position_ = frame_at(excerpt_.start);
  if (position_ > 0 && !decoder_->seek(position_)) {
    position_ = 0;
    decoder_ = open(part);
  }
}

Index AudioFileReader::frame_at(double time) const {
  return std::llround(std::clamp((time - part_start_) * layout_.sample_rate, 0.0, 0x1p60));
}

void AudioFileReader::require_within_limit(double end) const {
  const double seconds = std::min(end, excerpt_.end) - excerpt_.start;
  require(seconds <= max_seconds_, for_setting("max_seconds"),
          "{}: is too long: over the limit of {:g} s; split it, or raise max_seconds", name_, max_seconds_);
  require(seconds <= 3600.0 * limits::recording_hours,
          "{}: is too long: over the limit of {} hours; split it, or if its header is wrong, export it again",
          name_, limits::recording_hours);
}

std::span<const float> AudioFileReader::next() {
  constexpr Index block = 4096;
  while (decoder_) {
    // The manifest's duration limits files whose header has no length.
    const double end = std::min(excerpt_.end, excerpt_.listed_seconds + excerpt_.listed_slack);
    const Index wanted = std::min(block, frame_at(end) - position_);
    samples_.resize(block * layout_.channels);
    const Index count = wanted > 0 ? decoder_->read(std::span(samples_).first(wanted * layout_.channels)) : 0;
    file_.require_no_read_error();
    const Index first = std::max<Index>(frame_at(excerpt_.start) - position_, 0);
    position_ += count;
    require_within_limit(time_of(position_));
    if (first < count) return mix_down(first, count);
    if (wanted <= 0) {
      require(!decoder_->has_skipped_damage(),
              "{}: the recording is damaged near {:.2f} s; copy or fetch it again", name_, excerpt_.start);
      end_recording();
    } else if (count == 0) {
      end_part();
    }
  }
  return {};
}

std::span<const float> AudioFileReader::mix_down(Index first, Index last) {
  const Index channels = layout_.channels;
  for (Index i = first; channels > 1 && i < last; ++i) {
    const float* frame = &samples_[i * channels];
    samples_[i] = excerpt_.channel > 0 ? frame[excerpt_.channel - 1] : mixer_.mix({frame, frame + channels});
  }
  constexpr float loudest = 1e32F;  // Larger samples could overflow the sums in a filter.
  const std::span<const float> mono = std::span(samples_).subspan(first, last - first);
  require(std::ranges::all_of(mono, [](float sample) { return std::abs(sample) < loudest; }),
          "{}: has samples that are NaN, infinite or far out of range; export it again", name_);
  gave_any_ = true;
  return mono;
}

void AudioFileReader::end_part() {
  require(!decoder_->is_cut_short(position_),
          "{}: the recording is cut short or damaged after {:.2f} s; copy or fetch it again", name_,
          time_of(position_));
  const std::optional<Part> part = decoder_->next_part();
  if (!part) {
    end_recording();
    return;
  }
  part_start_ = time_of(position_);
  begin_part(*part);
}

void AudioFileReader::end_recording() {
  // A segment may end this many seconds after the file does, as in Kaldi, because times are rounded.
  constexpr double max_overshoot = 0.5;
  decoder_.reset();
  const double end = time_of(position_);
  require(
      end <= 0 || (end > excerpt_.start && (std::isinf(excerpt_.end) || excerpt_.end <= end + max_overshoot)),
      "{}: ends at {:.2f} s, before the row's {:g} s; correct the row's times", name_, end,
      end > excerpt_.start ? excerpt_.end : excerpt_.start);
  require(gave_any_, "{}: has no audio samples", name_);
}

}  // namespace asr
