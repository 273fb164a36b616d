#include "asr/models/stream.h"

#include <algorithm>
#include <cmath>
#include <exception>
#include <optional>
#include <utility>

#include "asr/core/check.h"
#include "asr/data/resampler.h"
#include "streaming/online_decoder.h"

namespace asr {
namespace {

// Audio is processed in blocks of this size, so that not even rounding depends on how much is fed at a time.
constexpr double block_seconds = 0.16;
// Models are trained on utterances, and drift on anything much longer. So once an utterance is `long_seconds`
// old, the pause needed to end it shrinks, reaching zero at `longest_seconds`.
constexpr double long_seconds = 30;
constexpr double longest_seconds = 60;
// After this long with no word, the decoder restarts.
constexpr double longest_wordless_seconds = 3;
// A model emits a word some time after it begins, so a restart decodes this much of the latest audio again.
constexpr double replayed_seconds = 1;
// Models are rarely trained on digital silence, so the decoder restarts where a muted stretch this long ends.
constexpr double muted_seconds = 0.5;

std::shared_ptr<const RecognizerState> require_streaming(std::shared_ptr<const RecognizerState> recognizer) {
  if (const auto reason = recognizer->loaded->model.architecture().why_not_streaming()) {
    fail(ErrorKind::unsupported,
         "{}: cannot stream, because {}; decode whole recordings, or train the preset ds2-stream or "
         "rnnt-stream",
         recognizer->loaded->info.path.string(), *reason);
  }
  return recognizer;
}

}  // namespace

class Stream::State {
 public:
  State(std::shared_ptr<const RecognizerState> recognizer, const StreamOptions& options)
      : recognizer_(require_streaming(std::move(recognizer))),
        input_rate_(options.sample_rate == 0 ? rate_ : options.sample_rate),
        pause_(options.pause) {
    if (input_rate_ != rate_) require_sample_rate(input_rate_);
    require(pause_ >= 0 && pause_ <= long_seconds, "a stream's pause must be from 0 to {} s, not {}",
            long_seconds, pause_);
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
      decode(rest, true);
      last = partial();
      restart_at(decoded_);
    });
    if (error_) std::rethrow_exception(error_);
    return last;
  }

  Transcript partial() const {
    Transcript transcript = recognizer_->plan.transcript(decoder_.results());
    const auto place = [&](std::vector<Word>& words) {
      for (Word& word : words) {
        word.start += seconds_of(start_);
        word.end = std::min(word.end + seconds_of(start_),
                            seconds_of(decoded_));  // the last frame can overhang the audio
      }
    };
    place(transcript.words);
    for (Alternative& alternative : transcript.alternatives) place(alternative.words);
    return transcript;
  }

  double seconds() const { return static_cast<double>(fed_) / input_rate_; }

 private:
  double seconds_of(Index samples) const { return static_cast<double>(samples) / rate_; }
  // The sample that lies `seconds` before the end of the frames searched so far.
  Index before_searched(double seconds) const {
    const double searched =
        static_cast<double>(decoder_.frames()) * recognizer_->loaded->model.output_frame_seconds();
    return std::min(start_ + static_cast<Index>(std::llround(std::max(searched - seconds, 0.0) * rate_)),
                    decoded_);
  }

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
      decode(take_block(), false);
      if (pause_ > 0) detect_endpoint(ended);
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

  void decode(std::span<const float> samples, bool is_last) {
    decoder_.accept(samples, is_last);
    detect_unmuting(samples);
    decoded_ += std::ssize(samples);
    recent_.insert(recent_.end(), samples.begin(), samples.end());
    keep_from(before_searched(replayed_seconds));
  }

  // Only silence that has been searched counts, because the words before it might not have been emitted yet.
  void detect_unmuting(std::span<const float> samples) {
    unmuted_.reset();
    const Index muted_by = before_searched(muted_seconds);
    for (Index at = decoded_; const float sample : samples) {
      const bool has_changed = std::exchange(last_sample_, sample) != sample;
      if (has_changed && std::exchange(last_change_, at) < muted_by) unmuted_ = at;
      ++at;
    }
  }

  void keep_from(Index sample) { recent_.erase(recent_.begin(), recent_.end() - (decoded_ - sample)); }

  void restart_at(Index sample) {
    decoder_.restart();
    start_ = sample;
    keep_from(sample);
    if (!recent_.empty()) decoder_.accept(recent_, false);
  }

  void detect_endpoint(std::vector<Transcript>& ended) {
    Transcript so_far = partial();
    const double now = seconds_of(before_searched(0));
    const double length = now - seconds_of(start_);
    if (so_far.words.empty()) {
      if (unmuted_)
        restart_at(*unmuted_);
      else if (length >= longest_wordless_seconds)
        restart_at(before_searched(replayed_seconds));
      return;
    }
    const double quiet = std::max(now - so_far.words.back().end, 0.0);
    if (quiet < pause_ * std::min((longest_seconds - length) / (longest_seconds - long_seconds), 1.0)) return;
    ended.push_back(std::move(so_far));
    restart_at(before_searched(std::min(quiet / 2, replayed_seconds)));
  }

  std::shared_ptr<const RecognizerState> recognizer_;
  OnlineDecoder decoder_{*recognizer_};
  int rate_ = recognizer_->loaded->model.sample_rate();
  int input_rate_;
  double pause_;
  std::exception_ptr error_;

  // These are in samples at the input's rate.
  Index fed_ = 0;
  std::vector<float> block_;
  std::unique_ptr<Resampler> resampler_;

  // These are in samples at the model's rate.
  Index start_ = 0;  // where the current utterance starts
  Index decoded_ = 0;
  std::vector<float> recent_;  // the latest samples, which a restart replays
  float last_sample_ = 0;
  Index last_change_ = 0;
  std::optional<Index> unmuted_;  // where a muted stretch ended in the last block, if one did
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
