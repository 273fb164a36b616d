#include "asr/data/audio.h"

#include <fcntl.h>
#include <sndfile.h>
#include <soxr.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "truncation.h"

namespace asr {
namespace {

class SoundFile {
 public:
  explicit SoundFile(const std::filesystem::path& path) : name_(path.string()), file_(path, O_RDONLY) {
    require(!std::filesystem::is_directory(path), "{}: is a folder, not a recording", name_);
    // Most of libsndfile's decoders need to seek.
    if (lseek(file_.descriptor(), 0, SEEK_CUR) < 0) copy_.emplace(File::in_memory(file_.read_all()));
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

  std::vector<float> read_mono(double max_seconds) {
    constexpr Index block = 4096;
    const Index channels = info_.channels;
    std::vector<float> interleaved(block * channels);
    std::vector<float> mono;
    while (const Index count = sf_readf_float(sound_.get(), interleaved.data(), block)) {
      for (Index i = 0; channels > 1 && i < count; ++i) {
        const float* frame = &interleaved[i * channels];
        interleaved[i] = std::accumulate(frame, frame + channels, 0.0F) / static_cast<float>(channels);
      }
      mono.insert(mono.end(), interleaved.begin(), interleaved.begin() + count);
      require(static_cast<double>(mono.size()) <= max_seconds * sample_rate(),
              "{}: too long: over the limit of {} s; split it, or raise max_seconds", name_, max_seconds);
    }
    require(!is_cut_short(sound_.get(), info_, source(), std::ssize(mono)),
            "{}: the recording is cut short after {:.2f} s; copy or fetch it again", name_,
            static_cast<double>(mono.size()) / sample_rate());
    require(!mono.empty(), "{}: has no audio samples", name_);
    return mono;
  }

 private:
  int source() const { return copy_ ? copy_->descriptor() : file_.descriptor(); }

  std::string name_;
  File file_;
  std::optional<File> copy_;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, decltype(&sf_close)> sound_{nullptr, sf_close};
};

}  // namespace

std::vector<float> read_audio(const std::filesystem::path& path, int sample_rate, double max_seconds) {
  SoundFile sound(path);
  std::vector<float> samples = sound.read_mono(max_seconds);
  require(std::ranges::all_of(samples, [](float sample) { return std::isfinite(sample); }),
          "{}: has samples that are NaN or infinite; export it again", path.string());
  if (sound.sample_rate() == sample_rate) return samples;
  require(sound.sample_rate() >= 1000, "{}: its header gives a sample rate of {} Hz, too low for speech",
          path.string(), sound.sample_rate());
  std::vector<float> resampled = resample(samples, sound.sample_rate(), sample_rate);
  if (is_silent(samples)) std::ranges::fill(resampled, samples[0]);  // or its two ends would ring
  return resampled;
}

bool is_silent(std::span<const float> samples) {
  return std::ranges::adjacent_find(samples, std::not_equal_to()) == samples.end();
}

std::vector<float> resample(std::span<const float> samples, double from_rate, double to_rate) {
  require(from_rate > 0 && to_rate > 0, "cannot resample from {} Hz to {} Hz", from_rate, to_rate);
  std::vector<float> result(std::llround(static_cast<double>(samples.size()) * to_rate / from_rate));
  if (result.empty()) return result;
  const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
  const soxr_runtime_spec_t one_thread = soxr_runtime_spec(1);
  const soxr_error_t error =
      soxr_oneshot(from_rate, to_rate, 1, samples.data(), samples.size(), nullptr, result.data(),
                   result.size(), nullptr, nullptr, &quality, &one_thread);
  if (error != nullptr) fail("cannot resample from {} Hz to {} Hz: {}", from_rate, to_rate, error);
  return result;
}

}  // namespace asr
