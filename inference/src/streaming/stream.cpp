#include "asr/models/stream.h"

#include <algorithm>
#include <cmath>
#include <exception>
#include <optional>
#include <utility>

#include "asr/core/check.h"
#include "asr/data/resampler.h"
#include "streaming/buffered_segmenter.h"
#include "streaming/causal_segmenter.h"

namespace asr {
namespace {

// Audio is processed in blocks of this size, so that not even rounding depends on how much is fed at a time.
constexpr double block_seconds = 0.16;
constexpr double longest_pause_seconds = 30;

std::unique_ptr<Segmenter> make_segmenter(const RecognizerState& recognizer, const StreamOptions& options) {
  const double pause = options.pause;
  const Architecture& architecture = recognizer.loaded->model.architecture();
  require(
      !architecture.head->attends_to_frames(), ErrorKind::unsupported,
      "{}: cannot stream, because its decoder attends to the whole utterance; decode whole recordings, or "
      "use a CTC or transducer model such as Parakeet",
      recognizer.loaded->info.path.string());
  require(pause >= 0 && pause <= longest_pause_seconds, "a stream's pause must be from 0 to {} s, not {}",
          longest_pause_seconds, pause);
  return architecture.why_not_streaming() ? make_buffered_segmenter(recognizer, options)
                                          : make_causal_segmenter(recognizer, pause);
}

}  // namespace

class Stream::State {
 public:
  State(std::shared_ptr<const RecognizerState> recognizer, const StreamOptions& options)
      : recognizer_(std::move(recognizer)),
        segmenter_(make_segmenter(*recognizer_, options)),
        input_rate_(options.sample_rate == 0 ? rate_ : options.sample_rate) {
    if (input_rate_ != rate_) require_sample_rate(input_rate_);
  }

  std::vector<Transcript> feed(std::span<const float> samples) {
    require(std::ranges::all_of(samples, [](float sample) { return std::isfinite(sample); }),
            "a stream was fed samples that are NaN or infinite; none of them was taken");
    std::vector<Transcript> ended;
    work([&] { feed_blocks(samples, ended); });
    if (error_ && ended.empty()) std::rethrow_exception(error_);
    return ended;
  }

  Transcript finish() {
    Transcript last;
    work([&] {
      std::vector<float> rest = take_block();
      if (resampler_)
        std::ranges::copy(std::exchange(resampler_, nullptr)->finish(), std::back_inserter(rest));
      last = segmenter_->finish(rest);
    });
    if (error_) std::rethrow_exception(error_);
    return last;
  }

  Transcript partial() const { return segmenter_->partial(); }

  double seconds() const { return static_cast<double>(fed_) / input_rate_; }

 private:
  // Runs the task and stores any exception. After one, the stream's state is inconsistent, so it runs no more
  // tasks.
  void work(FunctionRef<void()> task) {
    try {
      if (!error_) task();
    } catch (...) {
      error_ = std::current_exception();
    }
  }

  void feed_blocks(std::span<const float> samples, std::vector<Transcript>& ended) {
    fed_ += std::ssize(samples);
    const auto block_size = static_cast<std::size_t>(std::ceil(block_seconds * input_rate_));
    while (!samples.empty()) {
      const std::span<const float> part = samples.first(std::min(samples.size(), block_size - block_.size()));
      block_.insert(block_.end(), part.begin(), part.end());
      samples = samples.subspan(part.size());
      if (block_.size() < block_size) break;
      segmenter_->accept(take_block(), ended);
    }
  }

  // Empties the current block, and returns it resampled to the model's rate.
  std::vector<float> take_block() {
    std::vector<float> block = std::exchange(block_, {});
    if (input_rate_ == rate_ || block.empty()) return block;
    if (!resampler_) resampler_ = std::make_unique<Resampler>(input_rate_, rate_);
    const std::span<const float> converted = resampler_->convert(block);
    return {converted.begin(), converted.end()};
  }

  std::shared_ptr<const RecognizerState> recognizer_;
  std::unique_ptr<Segmenter> segmenter_;
  int rate_ = recognizer_->loaded->model.sample_rate();
  int input_rate_;
  std::exception_ptr error_;

  // These are in samples at the input's rate.
  Index fed_ = 0;
  std::vector<float> block_;
  std::unique_ptr<Resampler> resampler_;
};

Stream::Stream(std::shared_ptr<const RecognizerState> recognizer, const StreamOptions& options)
    : state_(std::make_unique<State>(std::move(recognizer), options)) {}
Stream::Stream(Stream&& other) noexcept = default;
Stream& Stream::operator=(Stream&& other) noexcept = default;
Stream::~Stream() = default;

std::vector<Transcript> Stream::feed(std::span<const float> samples) { return state_->feed(samples); }

Transcript Stream::partial() const { return state_->partial(); }

Transcript Stream::finish() { return state_->finish(); }

double Stream::seconds() const { return state_->seconds(); }

}  // namespace asr
