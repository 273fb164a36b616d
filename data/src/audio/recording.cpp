#include "audio/recording.h"

#include <cmath>

#include "asr/core/check.h"
#include "asr/core/limits.h"
#include "audio/foreign.h"

namespace asr {

Recording::Recording(const std::filesystem::path& path, const Excerpt& excerpt, double max_seconds)
    : name_(path.string()), file_(path), excerpt_(excerpt), max_seconds_(max_seconds) {
  require(file_.size() > 0, "{}: the file is empty (0 bytes); record or fetch it again", name_);
  const ByteRange all(file_);
  if (excerpt.stored_at == 0) {
    begin_part(first_part(all));
    return;
  }
  const ByteRange own = all.from(excerpt.stored_at + 4).first(all.big_endian(excerpt.stored_at, 4));
  begin_part(own.has(0, "RIFF") ? first_part(own)
                                : Part{.bytes = own, .rest = own.first(0), .bare_opus = true});
}

std::unique_ptr<Sound> Recording::open(const Part& part) const {
  if (part.bare_opus) {
    std::unique_ptr<Sound> sound = open_with_opus(part);
    require(sound != nullptr, "{}: the recording is neither WAV nor Opus; build the file again", name_);
    return sound;
  }
  // libsndfile leaks what it has read of such a header.
  require(!part.bytes.has(0, "OggS") || has_whole_header(part.bytes),
          "{}: the recording is cut short or damaged at its start; copy or fetch it again", name_);
  std::string refusal;
  if (std::unique_ptr<Sound> sound = part.mpeg ? open_with_mpg123(part) : open_with_sndfile(part, refusal))
    return sound;
  file_.require_sound();
  require(!part.cut_short, "{}: the recording is cut short or damaged at its start; copy or fetch it again",
          name_);
  const std::string foreign = describe_foreign(name_, part.bytes);
  require(foreign.empty(), "{}: {}", name_, foreign);
  // An MP3 may start with padding, or in the middle of a frame. In a container, runs of frames are short.
  constexpr Index longest_packet = 4096;
  const std::optional<Part> mpeg = find_mpeg(part.bytes, WindowedFile::window);
  if (std::unique_ptr<Sound> sound = mpeg && mpeg->bytes.size() > std::min(mpeg->rest.size(), longest_packet)
                                         ? open_with_mpg123(*mpeg)
                                         : nullptr)
    return sound;
  fail("{}: {}", name_, describe_unreadable(name_, refusal));
}

void Recording::begin_part(const Part& part) {
  sound_ = open(part);
  layout_ = sound_->layout();
  require(
      layout_.sample_rate >= limits::lowest_sample_rate && layout_.sample_rate <= limits::highest_sample_rate,
      "{}: its header gives a sample rate of {} Hz, outside {} to {}; export it again", name_,
      layout_.sample_rate, limits::lowest_sample_rate, limits::highest_sample_rate);
  require(excerpt_.channel <= layout_.channels, "{}: has no channel {}, only {}", name_, excerpt_.channel,
          layout_.channels);

  if (std::isinf(excerpt_.end) && time_of(layout_.frames) > excerpt_.listed_seconds + excerpt_.listed_slack)
    excerpt_.end = excerpt_.listed_seconds;
  require_short(time_of(layout_.frames));

  position_ = frame_at(excerpt_.start);
  if (position_ > 0 && !sound_->seek(position_)) {
    position_ = 0;
    sound_ = open(part);
  }
}

Index Recording::frame_at(double time) const {
  return std::llround(std::clamp((time - part_start_) * layout_.sample_rate, 0.0, 0x1p60));
}

void Recording::require_short(double end) const {
  const double seconds = std::min(end, excerpt_.end) - excerpt_.start;
  require(seconds <= max_seconds_,
          "{}: is too long: over the limit of {:g} s; split it, or raise --max-seconds", name_, max_seconds_);
  require(seconds <= 3600.0 * limits::recording_hours,
          "{}: is too long: over the limit of {} hours; split it, or if its header is wrong, export it again",
          name_, limits::recording_hours);
}

std::span<const float> Recording::next() {
  constexpr Index block = 4096;
  while (sound_) {
    const double end = std::min(
        excerpt_.end, excerpt_.listed_seconds + excerpt_.listed_slack);  // if the header has no length
    const Index wanted = std::min(block, frame_at(end) - position_);
    samples_.resize(block * layout_.channels);
    const Index count = wanted > 0 ? sound_->read(std::span(samples_).first(wanted * layout_.channels)) : 0;
    file_.require_sound();
    const Index first = std::max<Index>(frame_at(excerpt_.start) - position_, 0);
    position_ += count;
    require_short(time_of(position_));
    if (first < count) return mix_down(first, count);
    if (wanted <= 0) {
      require(!sound_->has_passed_damage(),
              "{}: the recording is damaged near {:.2f} s; copy or fetch it again", name_, excerpt_.start);
      end_recording();
    } else if (count == 0) {
      end_part();
    }
  }
  return {};
}

std::span<const float> Recording::mix_down(Index first, Index last) {
  const Index channels = layout_.channels;
  for (Index i = first; channels > 1 && i < last; ++i) {
    const float* frame = &samples_[i * channels];
    samples_[i] = excerpt_.channel > 0 ? frame[excerpt_.channel - 1] : mixer_.mix({frame, frame + channels});
  }
  constexpr float loudest = 1e32F;  // above this, a filter's sums could overflow
  const std::span<const float> mono = std::span(samples_).subspan(first, last - first);
  require(std::ranges::all_of(mono, [](float sample) { return std::abs(sample) < loudest; }),
          "{}: has samples that are NaN, infinite or far out of range; export it again", name_);
  gave_any_ = true;
  return mono;
}

void Recording::end_part() {
  require(!sound_->is_cut_short(position_),
          "{}: the recording is cut short or damaged after {:.2f} s; copy or fetch it again", name_,
          time_of(position_));
  const std::optional<Part> part = sound_->next_part();
  if (!part) {
    end_recording();
    return;
  }
  part_start_ = time_of(position_);
  begin_part(*part);
}

void Recording::end_recording() {
  constexpr double most_overshoot = 0.5;  // as Kaldi allows, since times are rounded
  sound_.reset();
  const double end = time_of(position_);
  require(end <= 0 ||
              (end > excerpt_.start && (std::isinf(excerpt_.end) || excerpt_.end <= end + most_overshoot)),
          "{}: ends at {:.2f} s, before the row's {:g} s; correct the row's times", name_, end,
          end > excerpt_.start ? excerpt_.end : excerpt_.start);
  require(gave_any_, "{}: has no audio samples", name_);
}

}  // namespace asr
