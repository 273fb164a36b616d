#include "asr/models/stream.h"

#include <algorithm>
#include <cmath>
#include <exception>
#include <optional>
#include <utility>

#include "asr/core/check.h"
#include "asr/data/resampler.h"
#include "streaming/listener.h"

namespace asr {
namespace {

// Work is done in blocks of one size, so that not even rounding depends on what the caller feeds at a time.
constexpr double block_seconds = 0.16;
// Models are trained on utterances, and drift in anything much longer. So the pause that ends one shrinks
// from the first of these lengths, to nothing at the second; and a stretch with no word is forgotten.
constexpr double long_seconds = 30;
constexpr double longest_seconds = 60;
constexpr double longest_wordless_seconds = 3;
// A model writes a word after it has begun, so so much of a wordless stretch is heard again.
constexpr double replayed_seconds = 1;
// Models rarely train on digital silence, so an utterance starts after any of this length.
constexpr double muted_seconds = 0.5;

std::shared_ptr<const Transcriber> able_to_stream(std::shared_ptr<const Transcriber> transcriber) {
  if (const auto obstacle = transcriber->model().architecture().why_not_streaming())
    fail(
        "{}: cannot stream, because {}; decode whole recordings, or train the preset ds2-stream or "
        "rnnt-stream",
        transcriber->name(), *obstacle);
  return transcriber;
}

}  // namespace

class Stream::State {
 public:
  State(std::shared_ptr<const Transcriber> transcriber, const StreamOptions& options)
      : transcriber_(able_to_stream(std::move(transcriber))),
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
    if (fault_ && ended.empty()) std::rethrow_exception(fault_);
    return ended;
  }

  Transcript finish() {
    Transcript last;
    work([&] {
      std::vector<float> rest = take_block();
      if (resampler_)
        std::ranges::copy(std::exchange(resampler_, nullptr)->finish(), std::back_inserter(rest));
      hear(rest, true);
      last = partial();
      restart_at(heard_);
    });
    if (fault_) std::rethrow_exception(fault_);
    return last;
  }

  Transcript partial() const {
    Transcript transcript = transcriber_->decoder().transcript(listener_.results());
    const auto place = [&](std::vector<Word>& words) {
      for (Word& word : words) {
        word.start += seconds_of(start_);
        word.end =
            std::min(word.end + seconds_of(start_), seconds_of(heard_));  // the last frame can overhang
      }
    };
    place(transcript.words);
    for (Alternative& alternative : transcript.alternatives) place(alternative.words);
    return transcript;
  }

  double seconds() const { return static_cast<double>(fed_) / input_rate_; }

 private:
  double seconds_of(Index samples) const { return static_cast<double>(samples) / rate_; }
  // Where the frames that have been searched end, less some seconds.
  Index before_searched(double seconds) const {
    const double searched =
        static_cast<double>(listener_.frames()) * transcriber_->model().output_frame_seconds();
    return std::min(start_ + static_cast<Index>(std::llround(std::max(searched - seconds, 0.0) * rate_)),
                    heard_);
  }

  // After a fault the stream has lost its place, and does no more.
  void work(FunctionRef<void()> task) {
    try {
      if (!fault_) task();
    } catch (...) {
      fault_ = std::current_exception();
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
      hear(take_block(), false);
      if (pause_ > 0) look_for_end(ended);
    }
  }

  // At the model's rate.
  std::vector<float> take_block() {
    std::vector<float> block = std::exchange(block_, {});
    if (input_rate_ == rate_ || block.empty()) return block;
    if (!resampler_) resampler_ = std::make_unique<Resampler>(input_rate_, rate_);
    const std::span<const float> converted = resampler_->convert(block);
    return {converted.begin(), converted.end()};
  }

  void hear(std::span<const float> samples, bool is_last) {
    listener_.hear(samples, is_last);
    look_for_unmuting(samples);
    heard_ += std::ssize(samples);
    recent_.insert(recent_.end(), samples.begin(), samples.end());
    keep_from(before_searched(replayed_seconds));
  }

  // Only silence that has been searched counts, or the words before it might be yet to come.
  void look_for_unmuting(std::span<const float> samples) {
    unmuted_.reset();
    const Index muted_by = before_searched(muted_seconds);
    for (Index at = heard_; const float sample : samples) {
      const bool has_changed = std::exchange(last_sample_, sample) != sample;
      if (has_changed && std::exchange(last_change_, at) < muted_by) unmuted_ = at;
      ++at;
    }
  }

  void keep_from(Index sample) { recent_.erase(recent_.begin(), recent_.end() - (heard_ - sample)); }

  void restart_at(Index sample) {
    listener_.restart();
    start_ = sample;
    keep_from(sample);
    if (!recent_.empty()) listener_.hear(recent_, false);
  }

  void look_for_end(std::vector<Transcript>& ended) {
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

  std::shared_ptr<const Transcriber> transcriber_;
  Listener listener_{*transcriber_};
  int rate_ = transcriber_->sample_rate();
  int input_rate_;
  double pause_;
  std::exception_ptr fault_;

  // At the input's rate.
  Index fed_ = 0;
  std::vector<float> block_;
  std::unique_ptr<Resampler> resampler_;

  // At the model's.
  Index start_ = 0;  // of the utterance
  Index heard_ = 0;
  std::vector<float> recent_;  // the last that were heard
  float last_sample_ = 0;
  Index last_change_ = 0;
  std::optional<Index> unmuted_;  // in the last block
};

Stream::Stream(std::shared_ptr<const Transcriber> transcriber, const StreamOptions& options)
    : state_(std::make_unique<State>(std::move(transcriber), options)) {}
Stream::Stream(Stream&& other) noexcept = default;
Stream& Stream::operator=(Stream&& other) noexcept = default;
Stream::~Stream() = default;

std::vector<Transcript> Stream::feed(std::span<const float> samples) { return state_->feed(samples); }

Transcript Stream::partial() const { return state_->partial(); }

Transcript Stream::finish() { return state_->finish(); }

double Stream::seconds() const { return state_->seconds(); }

}  // namespace asr
