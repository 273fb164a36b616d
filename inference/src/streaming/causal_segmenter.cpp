#include "streaming/causal_segmenter.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "streaming/online_decoder.h"

namespace asr {
namespace {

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

class CausalSegmenter final : public Segmenter {
 public:
  CausalSegmenter(const RecognizerState& recognizer, double pause)
      : recognizer_(&recognizer), pause_(pause) {}

  void accept(std::span<const float> block, std::vector<Transcript>& ended) override {
    decode(block, false);
    if (pause_ > 0) detect_endpoint(ended);
  }

  Transcript finish(std::span<const float> rest) override {
    decode(rest, true);
    Transcript last = partial();
    restart_at(decoded_);
    return last;
  }

  Transcript partial() override {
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

 private:
  double seconds_of(Index samples) const { return static_cast<double>(samples) / rate_; }
  // The sample that lies `seconds` before the end of the frames searched so far.
  Index before_searched(double seconds) const {
    const double searched =
        static_cast<double>(decoder_.frames()) * recognizer_->loaded->model.output_frame_seconds();
    return std::min(start_ + static_cast<Index>(std::llround(std::max(searched - seconds, 0.0) * rate_)),
                    decoded_);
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

  const RecognizerState* recognizer_;
  OnlineDecoder decoder_{*recognizer_};
  int rate_ = recognizer_->loaded->model.sample_rate();
  double pause_;

  // These are in samples.
  Index start_ = 0;  // where the current utterance starts
  Index decoded_ = 0;
  std::vector<float> recent_;  // the latest samples, which a restart replays
  float last_sample_ = 0;
  Index last_change_ = 0;
  std::optional<Index> unmuted_;  // where a muted stretch ended in the last block, if one did
};

}  // namespace

std::unique_ptr<Segmenter> make_causal_segmenter(const RecognizerState& recognizer, double pause) {
  return std::make_unique<CausalSegmenter>(recognizer, pause);
}

}  // namespace asr
