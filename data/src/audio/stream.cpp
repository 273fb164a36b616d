#include "asr/data/audio_stream.h"

#include <utility>

#include "asr/data/resampler.h"
#include "audio/file_reader.h"

namespace asr {

AudioStream::AudioStream(const std::filesystem::path& path, int sample_rate, const Excerpt& excerpt,
                         double max_seconds)
    : sample_rate_(sample_rate), reader_(std::make_unique<AudioFileReader>(path, excerpt, max_seconds)) {}

AudioStream::AudioStream(const AudioBytes& bytes, int sample_rate, const Excerpt& excerpt, double max_seconds)
    : sample_rate_(sample_rate),
      reader_(std::make_unique<AudioFileReader>(bytes.name, bytes.contents, excerpt, max_seconds)) {}

AudioStream::~AudioStream() = default;

int AudioStream::stored_rate() const { return reader_->layout().sample_rate; }

int AudioStream::stored_channels() const { return reader_->layout().channels; }

std::optional<double> AudioStream::expected_seconds() const { return reader_->expected_seconds(); }

void AudioStream::restart(int channel) {
  resampler_.reset();
  waiting_ = {};
  reader_->restart(channel);
}

std::span<const float> AudioStream::next() {
  for (;;) {
    if (waiting_.empty()) waiting_ = reader_->next();
    // A file made by concatenating others may change its sample rate midway.
    if (resampler_ && (waiting_.empty() || resampler_->from_rate() != stored_rate())) {
      tail_ = std::exchange(resampler_, nullptr)->finish();
      if (!tail_.empty()) return tail_;
    }
    const std::span<const float> block = std::exchange(waiting_, {});
    if (block.empty() || stored_rate() == sample_rate_) return block;
    if (!resampler_) resampler_ = std::make_unique<Resampler>(stored_rate(), sample_rate_);
    if (const std::span<const float> converted = resampler_->convert(block); !converted.empty())
      return converted;
  }
}

std::vector<float> AudioStream::read_rest() {
  std::vector<float> samples;
  for (std::span<const float> block = next(); !block.empty(); block = next())
    samples.insert(samples.end(), block.begin(), block.end());
  return samples;
}

}  // namespace asr
