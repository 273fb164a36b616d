#include "asr/data/audio_stream.h"

#include <fcntl.h>
#include <sndfile.h>
#include <soxr.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>
#include <optional>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "truncation.h"

namespace asr {

class AudioStream::SoundFile {
 public:
  SoundFile(const std::filesystem::path& path, double max_seconds)
      : name_(path.string()), file_(path, O_RDONLY), max_seconds_(max_seconds) {
    require(!std::filesystem::is_directory(path), "{}: is a folder, not a recording", name_);
    // Most of libsndfile's decoders need to seek.
    if (lseek(file_.descriptor(), 0, SEEK_CUR) < 0) copy_.emplace(File::spool(file_));
    const int descriptor = source();
    require(lseek(descriptor, 0, SEEK_END) > 0, "{}: the file is empty (0 bytes); record or fetch it again",
            name_);
    lseek(descriptor, 0, SEEK_SET);

    // libsndfile keeps the reason for a failed open in a global.
    static std::mutex opening;
    const std::scoped_lock lock(opening);
    sound_.reset(
        sf_open_fd(dup(descriptor), SFM_READ, &info_, SF_TRUE));  // it closes its copy, even on failure
    require(sound_ != nullptr,
            "{}: cannot be read as audio ({}) If it is a recording, convert it: ffmpeg -i INPUT OUTPUT.wav",
            name_, sf_strerror(nullptr));
  }

  int sample_rate() const { return info_.samplerate; }

  // Mono.
  std::span<const float> next() {
    if (ended_) return {};
    constexpr Index block = 4096;
    const Index channels = info_.channels;
    samples_.resize(block * channels);
    const Index count = sf_readf_float(sound_.get(), samples_.data(), block);
    for (Index i = 0; channels > 1 && i < count; ++i) {
      const float* frame = &samples_[i * channels];
      samples_[i] = std::accumulate(frame, frame + channels, 0.0F) / static_cast<float>(channels);
    }
    samples_.resize(count);
    done_ += count;
    require(static_cast<double>(done_) <= max_seconds_ * sample_rate(),
            "{}: too long: over the limit of {} s; split it, or raise max_seconds", name_, max_seconds_);
    require(std::ranges::all_of(samples_, [](float sample) { return std::isfinite(sample); }),
            "{}: has samples that are NaN or infinite; export it again", name_);
    ended_ = count == 0;
    if (ended_) require_whole();
    return samples_;
  }

 private:
  int source() const { return copy_ ? copy_->descriptor() : file_.descriptor(); }

  void require_whole() const {
    require(!is_cut_short(sound_.get(), info_, source(), done_),
            "{}: the recording is cut short after {:.2f} s; copy or fetch it again", name_,
            static_cast<double>(done_) / sample_rate());
    require(done_ > 0, "{}: has no audio samples", name_);
  }

  std::string name_;
  File file_;
  double max_seconds_;
  std::optional<File> copy_;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, decltype(&sf_close)> sound_{nullptr, sf_close};
  std::vector<float> samples_;
  Index done_ = 0;
  bool ended_ = false;
};

// Gives what `resample` would for the whole.
class AudioStream::Resampler {
 public:
  Resampler(double from_rate, double to_rate) : from_rate_(from_rate), to_rate_(to_rate) {
    const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
    const soxr_runtime_spec_t one_thread = soxr_runtime_spec(1);
    soxr_error_t error = nullptr;
    state_.reset(soxr_create(from_rate, to_rate, 1, &error, nullptr, &quality, &one_thread));
    check(error);
  }

  // An empty block is the end.
  std::span<const float> convert(std::span<const float> block) {
    if (taken_ == 0 && !block.empty()) constant_ = block[0];
    if (!std::ranges::all_of(block, [&](float sample) { return sample == constant_; })) constant_.reset();
    taken_ += std::ssize(block);
    samples_.assign(std::llround(static_cast<double>(taken_) * to_rate_ / from_rate_) - given_, 0.0F);
    if (block.empty() && samples_.empty()) return {};
    samples_.reserve(1);  // soxr takes a null output to mean something else
    std::size_t made = 0;
    check(soxr_process(state_.get(), block.empty() ? nullptr : block.data(), block.size(), nullptr,
                       samples_.data(), samples_.size(), &made));
    if (!block.empty()) samples_.resize(made);
    given_ += std::ssize(samples_);
    if (constant_) std::ranges::fill(samples_, *constant_);  // or the ends of a silent recording would ring
    return samples_;
  }

 private:
  void check(soxr_error_t error) const {
    if (error != nullptr) fail("cannot resample from {} Hz to {} Hz: {}", from_rate_, to_rate_, error);
  }

  double from_rate_;
  double to_rate_;
  std::unique_ptr<soxr, decltype(&soxr_delete)> state_{nullptr, soxr_delete};
  std::optional<float> constant_;  // while every sample has been this
  Index taken_ = 0;
  Index given_ = 0;
  std::vector<float> samples_;
};

AudioStream::AudioStream(const std::filesystem::path& path, int sample_rate, double max_seconds)
    : sound_(std::make_unique<SoundFile>(path, max_seconds)) {
  if (sound_->sample_rate() == sample_rate) return;
  require(sound_->sample_rate() >= 1000, "{}: its header gives a sample rate of {} Hz, too low for speech",
          path.string(), sound_->sample_rate());
  resampler_ = std::make_unique<Resampler>(sound_->sample_rate(), sample_rate);
}

AudioStream::~AudioStream() = default;

std::span<const float> AudioStream::next() {
  for (;;) {
    const std::span<const float> block = sound_->next();
    const std::span<const float> converted = resampler_ ? resampler_->convert(block) : block;
    if (!converted.empty() || block.empty()) return converted;
  }
}

}  // namespace asr
