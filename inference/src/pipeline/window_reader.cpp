#include "pipeline/window_reader.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "asr/core/check.h"
#include "asr/data/audio.h"
#include "asr/data/audio_stream.h"
#include "asr/data/resampler.h"
#include "asr/kernels/parallel.h"
#include "context_pool.h"

namespace asr {
namespace {

// Gives any `AudioInput` as blocks of mono samples at one rate.
class SampleSource {
 public:
  SampleSource(const AudioInput& input, int sample_rate, ChannelOptions channels, double max_seconds)
      : block_size_(std::size_t{30} * sample_rate) {
    const int first_channel = channels.split ? 1 : channels.only;
    if (const auto* file = std::get_if<AudioInput::File>(&input.source())) {
      Excerpt excerpt = file->excerpt;
      if (excerpt.channel == 0) excerpt.channel = first_channel;
      stream_ = std::make_unique<AudioStream>(file->path, sample_rate, excerpt, max_seconds);
    } else if (const auto* bytes = std::get_if<AudioInput::Bytes>(&input.source())) {
      stream_ = std::make_unique<AudioStream>(AudioBytes{input.name(), bytes->contents}, sample_rate,
                                              Excerpt{.channel = first_channel}, max_seconds);
    } else {
      const auto& [values, own_rate] = std::get<AudioInput::Samples>(input.source());
      require(std::ranges::all_of(values, [](float sample) { return std::isfinite(sample); }),
              "{} has samples that are NaN or infinite", input.name());
      require(first_channel <= 1, "{}: has no channel {}, since it is mono", input.name(), first_channel);
      require(static_cast<double>(values.size()) / (own_rate == 0 ? sample_rate : own_rate) <= max_seconds,
              for_setting("max_seconds"),
              "{}: is too long: over the limit of {:g} s; split it, or raise max_seconds", input.name(),
              max_seconds);
      unread_ = values;
      if (own_rate == 0 || own_rate == sample_rate) return;
      require_sample_rate(own_rate);
      resampled_ = resample(values, own_rate, sample_rate);
      unread_ = resampled_;
    }
  }

  // Starts again on another channel. Returns false if the recording lacks it.
  bool restart(int channel) {
    if (!stream_ || channel > stream_->stored_channels()) return false;
    stream_->restart(channel);
    return true;
  }

  // Returns an empty block at the end.
  std::span<const float> next() {
    if (stream_) return stream_->next();
    const std::span<const float> block = unread_.first(std::min(unread_.size(), block_size_));
    unread_ = unread_.subspan(block.size());
    return block;
  }

 private:
  std::size_t block_size_;
  std::unique_ptr<AudioStream> stream_;  // null for samples in memory
  std::vector<float> resampled_;
  std::span<const float> unread_;
};

}  // namespace

Index samples_per_frame(const Model& model) {
  return std::llround(model.output_frame_seconds() * model.sample_rate());
}

bool retries_skipped_speech(const Model& model) {
  const Chunker chunker(model.sample_rate(), samples_per_frame(model), model.description().piece_seconds());
  return !model.architecture().head->has_frame_logits() && !chunker.needs_word_breaks();
}

// The retry separates a soft speaker from a loud one, and only where the soft one was missed.
Chunker chunker_for(const Model& model, const VoiceDetector* voice_detector, int threads) {
  if (const std::optional<double> window = model.architecture().window_seconds()) {
    Chunker::VoiceFinder find_voice;
    if (voice_detector != nullptr)
      find_voice = [=](std::span<const float> samples) {
        return voice_detector->find_voice(samples, threads);
      };
    return Chunker::for_window(model.sample_rate(), samples_per_frame(model), *window, std::move(find_voice));
  }
  return {model.sample_rate(), samples_per_frame(model), model.description().piece_seconds(),
          !retries_skipped_speech(model)};
}

class WindowReader::OpenRecording {
 public:
  OpenRecording(const Chunker& chunker, const AudioInput& input, std::size_t index, int sample_rate,
                const ReadingOptions& options)
      : fresh_chunker_(chunker),
        input_(input),
        index_(index),
        sample_rate_(sample_rate),
        channels_(options.channels),
        max_seconds_(options.max_seconds),
        chunker_(chunker) {
    const auto* file = std::get_if<AudioInput::File>(&input.source());
    if (file != nullptr && file->excerpt.channel != 0) channels_ = {};
    channel_ = channels_.split ? 1 : 0;
  }

  bool is_finished() const { return is_finished_; }

  // Reads about a minute more. An error ends the recording, and is kept for its result.
  void read_some() {
    try {
      if (!source_) source_ = std::make_unique<SampleSource>(input_, sample_rate_, channels_, max_seconds_);
      if (starts_next_channel_) begin_next_channel();
      for (const Index goal = samples_ + (Index{60} * sample_rate_); samples_ < goal && !is_finished_;) {
        const std::span<const float> block = source_->next();
        samples_ += std::ssize(block);
        chunker_.feed(block, chunks_);
        is_finished_ = block.empty();
      }
      if (is_finished_) chunker_.finish(chunks_);
      if (samples_ == 0) chunks_.emplace_back();  // an empty recording has one empty hypothesis
      starts_next_channel_ = is_finished_ && channels_.split && source_->restart(channel_ + 1);
      if (starts_next_channel_) is_finished_ = false;
    } catch (const Error&) {
      error_ = std::current_exception();
      chunks_.clear();
      is_finished_ = true;
    }
  }

  // Moves the chunks that are ready into the window, and returns the number of samples in them.
  Index move_into(AudioWindow& window) {
    Index moved = 0;
    for (Chunker::Chunk& chunk : std::exchange(chunks_, {})) {
      const Index length = std::ssize(chunk.samples) - chunk.borrowed;
      moved += std::ssize(chunk.samples);
      window.chunks.push_back({index_, std::move(chunk), length, {}, channel_, language_votes_});
    }
    if (is_finished_) window.ends.push_back({index_, samples_, error_});
    return moved;
  }

 private:
  // The last channel's chunks must have been moved out.
  void begin_next_channel() {
    ++channel_;
    samples_ = 0;
    language_votes_ = std::make_shared<std::vector<double>>();
    chunker_ = fresh_chunker_;
  }

  Chunker fresh_chunker_;
  const AudioInput& input_;
  std::size_t index_;
  int sample_rate_;
  ChannelOptions channels_;
  double max_seconds_;
  int channel_ = 0;
  bool starts_next_channel_ = false;
  Chunker chunker_;
  std::shared_ptr<std::vector<double>> language_votes_ = std::make_shared<std::vector<double>>();
  std::unique_ptr<SampleSource> source_;
  std::vector<Chunker::Chunk> chunks_;
  Index samples_ = 0;
  bool is_finished_ = false;
  std::exception_ptr error_;
};

WindowReader::WindowReader(const Model& model, std::span<const AudioInput> recordings, ReadingOptions options)
    : model_(model), recordings_(recordings), options_(std::move(options)) {}

WindowReader::~WindowReader() = default;

// New recordings are started in parallel. A long one is then read to its end before any other is started, so
// that few results ever wait for an earlier one.
AudioWindow WindowReader::next() {
  AudioWindow window;
  const Index window_samples = std::llround(options_.window_seconds * model_.sample_rate());
  for (Index samples = 0; samples < window_samples && !is_at_end();) {
    throw_if_cancelled(options_.stop);
    if (open_.empty()) {
      for (; std::ssize(open_) < options_.threads && next_recording_ < recordings_.size(); ++next_recording_)
        open_.push_back(std::make_unique<OpenRecording>(
            chunker_for(model_, options_.voice_detector, options_.threads), recordings_[next_recording_],
            next_recording_, model_.sample_rate(), options_));
      kernels::parallel_for(options_.threads, std::ssize(open_), [&](Index i) { open_[i]->read_some(); });
    } else {
      open_.front()->read_some();
    }
    for (const auto& recording : open_) samples += recording->move_into(window);
    std::erase_if(open_, [](const auto& recording) { return recording->is_finished(); });
  }
  return window;
}

}  // namespace asr
