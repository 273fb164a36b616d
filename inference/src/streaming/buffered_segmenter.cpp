#include "streaming/buffered_segmenter.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/stopwatch.h"
#include "asr/core/words.h"
#include "asr/data/audio.h"
#include "asr/data/steady_sound.h"
#include "pipeline/pipeline.h"
#include "streaming/word_join.h"

namespace asr {
namespace {

// docs/performance.md says how these were chosen. The steps are just under whole numbers of a stream's
// blocks.
constexpr double step_seconds = 0.95;  // between the decodings that commit words
constexpr double partial_step_seconds = 0.47;
constexpr double left_context_seconds = 10;
constexpr double right_context_seconds = 1.5;
// Speech that runs on is committed once its first word is this old.
constexpr double oldest_pending_seconds = 4;
constexpr double lead_in_seconds = 0.5;  // of a pause, kept beside a word
constexpr double longest_word_seconds = 3;
constexpr double longest_utterance_seconds = 60;
// Audio without a word is decoded for this long, since a model may find speech in it only with more context.
constexpr double wordless_seconds = 4;

bool ends_with_any(const Word& word, std::initializer_list<std::string_view> marks) {
  return std::ranges::any_of(marks, [&](std::string_view mark) { return word.text.ends_with(mark); });
}

bool closes_sentence(const Word& word) {
  constexpr std::array<std::string_view, 5> titles{"Mr.", "Mrs.", "Ms.", "Dr.", "St."};
  return ends_with_any(word, {".", "?", "!", "。", "？", "！"}) && std::ranges::count(titles, word.text) == 0;
}

Transcript transcript_of(std::vector<Word> words) {
  Transcript transcript{.words = std::move(words)};
  for (const Word& word : transcript.words)
    transcript.text += (transcript.text.empty() ? "" : " ") + word.text;
  return transcript;
}

class BufferedSegmenter final : public Segmenter {
 public:
  BufferedSegmenter(const RecognizerState& recognizer, const StreamOptions& options)
      : loaded_(*recognizer.loaded),
        plan_(recognizer.plan),
        pause_(options.pause),
        whole_utterances_(options.whole_utterances) {
    require(plan_.options().n_best == 1, ErrorKind::unsupported,
            "{}: streams in overlapping windows, which give no n-best list; leave n_best at 1",
            loaded_.info.path.string());
  }

  void accept(std::span<const float> block, std::vector<Transcript>& ended) override {
    buffer_.insert(buffer_.end(), block.begin(), block.end());
    if (now() - stepped_at_ < step_seconds) return;
    stepped_at_ = now();
    pending_ = decode();
    commit(count_settled());
    drop_old_audio();
    if (pause_ == 0 || utterance_.empty()) return;
    const double quiet = (pending_.empty() ? now() : pending_[0].start) - utterance_.back().end;
    const bool is_too_long = now() - utterance_[0].start >= longest_utterance_seconds;
    if (!whole_utterances_ || quiet >= pause_ || is_too_long)
      ended.push_back(transcript_of(std::exchange(utterance_, {})));
  }

  // Between two steps it decodes once more, unless the machine is too slow to afford that.
  Transcript partial() override {
    constexpr double most_load = 0.4;
    if (now() - decoded_at_ >= partial_step_seconds && decoding_seconds_ < most_load * step_seconds) decode();
    std::vector<Word> words = utterance_;
    words.insert(words.end(), latest_.begin(), latest_.end());
    return transcript_of(std::move(words));
  }

  Transcript finish(std::span<const float> rest) override {
    buffer_.insert(buffer_.end(), rest.begin(), rest.end());
    pending_ = decode();
    commit(pending_.size());
    stepped_at_ = now();
    if (!committed_.empty()) earlier_speech_.clear();
    start_ += std::ssize(buffer_);
    buffer_.clear();
    committed_.clear();
    return transcript_of(std::exchange(utterance_, {}));
  }

 private:
  double seconds_of(Index samples) const {
    return static_cast<double>(samples) / loaded_.model.sample_rate();
  }
  double now() const { return seconds_of(start_ + std::ssize(buffer_)); }

  // Returns the words that follow the committed ones.
  const std::vector<Word>& decode() {
    const Stopwatch clock;
    Path path;
    std::vector<float> samples = earlier_speech_;
    samples.insert(samples.end(), buffer_.begin(), buffer_.end());
    const AudioInput audio = AudioInput::samples(samples, 0, "the stream");
    const auto take = [&](std::size_t, DecodedRecording result) {
      if (result.error) std::rethrow_exception(result.error);
      path = std::move(result.path);
    };
    const bool is_in_pause = committed_.empty() && pending_.empty();
    if (!is_in_pause || !(is_silent(buffer_) || is_steady(buffer_, loaded_.model.sample_rate())))
      run_pipeline(loaded_, plan_, {&audio, 1}, {.result = take}, {.queue = loaded_.stream_queue.get()});
    const Index earlier_frames = std::ssize(earlier_speech_) / frame_samples_;
    std::erase_if(path, [&](const Emission& emission) { return emission.first < earlier_frames; });
    for (Emission& emission : path) {
      emission.first -= earlier_frames;
      emission.end -= earlier_frames;
    }
    latest_ = words_after(committed_, pending_, words_of_path(path));
    decoded_at_ = now();
    decoding_seconds_ = clock.seconds();
    return latest_;
  }

  std::vector<Word> spelt(const Path& path) const {
    const Model& model = loaded_.model;
    const double longest_gap = has_short_utterances_ ? longest_gap_in_word : HUGE_VAL;
    std::vector<Word> words =
        spell(path, model.description().vocabulary.spellings(), model.output_frame_seconds(), longest_gap)
            .words;
    for (Word& word : words) {
      word.start += seconds_of(start_);
      word.end = std::min(word.end + seconds_of(start_), now());  // the last frame can overhang the audio
    }
    return words;
  }

  // A "word" may be a whole sentence, as in Chinese. It is broken where the committed text ends, and where it
  // has grown too long to stay pending.
  std::vector<Word> words_of_path(Path path) const {
    constexpr double margin_seconds = 0.3;
    const std::vector<Word> whole = spelt(path);
    const double seam = committed_.empty() ? -HUGE_VAL : committed_.back().end;
    std::vector<double> breaks;
    for (const Word& word : whole) {
      if (word.start < seam - margin_seconds && word.end > seam + margin_seconds) breaks.push_back(seam);
      const double limit = std::max(word.start, seam) + longest_word_seconds;
      if (word.end > limit + margin_seconds) breaks.push_back(limit);
    }
    std::vector<Word> words;
    for (const double time : breaks) {
      const auto rest = std::ranges::find_if(path, [&](const Emission& emission) {
        const std::string& spelling = loaded_.model.description().vocabulary.spellings()[emission.symbol];
        const double start = seconds_of(start_) + ((static_cast<double>(emission.first) + 0.5) *
                                                   loaded_.model.output_frame_seconds());
        return start >= time && starts_character(spelling[0]);
      });
      std::ranges::move(spelt({path.begin(), rest}), std::back_inserter(words));
      path.erase(path.begin(), rest);
    }
    std::ranges::move(spelt(path), std::back_inserter(words));
    return words;
  }

  // The number of pending words that make the next utterance. It ends at a pause or a sentence's end, or in
  // running speech at the best break that has enough right context.
  std::size_t count_settled() const {
    constexpr double sentence_score = 100;
    std::size_t best = 0;
    double best_score = -HUGE_VAL;
    for (std::size_t i = 0; i < pending_.size(); ++i) {
      const Word& word = pending_[i];
      const bool is_last = i + 1 == pending_.size();
      const double quiet = (is_last ? now() : pending_[i + 1].start) - word.end;
      const bool is_endpoint = pause_ > 0 && quiet >= pause_;
      if (now() - word.end < right_context_seconds && !(is_endpoint && is_last)) continue;
      // Later breaks are better, so that utterances are not needlessly short.
      const double score = (is_endpoint || closes_sentence(word) ? sentence_score : std::min(quiet, 1.0)) +
                           (ends_with_any(word, {",", ";", ":"}) ? 0.3 : 0) + (0.2 * (word.end - now()));
      if (score > best_score) std::tie(best, best_score) = std::pair(i + 1, score);
    }
    const bool is_due = best > 0 && now() - pending_[0].end >= oldest_pending_seconds;
    return is_due || best_score > sentence_score / 2 ? best : 0;
  }

  void commit(std::size_t count) {
    const auto end = pending_.begin() + static_cast<std::ptrdiff_t>(count);
    committed_.insert(committed_.end(), pending_.begin(), end);
    utterance_.insert(utterance_.end(), pending_.begin(), end);
    pending_.erase(pending_.begin(), end);
    latest_ = pending_;
  }

  // The number of buffered samples before a time, in whole frames, so that timestamps stay on one grid.
  Index samples_before(double time) const {
    const Index samples = std::llround(time * loaded_.model.sample_rate()) - start_;
    return std::clamp<Index>(samples, 0, std::ssize(buffer_)) / frame_samples_ * frame_samples_;
  }

  // The best pause near a time, since a model misreads audio that starts in a word.
  double pause_near(double wanted) const {
    constexpr double slack_seconds = 1.5;
    double best = wanted - slack_seconds;
    double best_score = -HUGE_VAL;
    for (std::size_t i = 1; i < committed_.size(); ++i) {
      const double gap = committed_[i].start - committed_[i - 1].end;
      const double cut = committed_[i].start - std::min(gap / 2, lead_in_seconds);
      const double score = gap + (closes_sentence(committed_[i - 1]) ? 1 : 0);
      const bool is_near =
          std::abs(cut - wanted) <= slack_seconds && committed_.back().end - cut >= left_context_ / 2;
      if (is_near && score > best_score) std::tie(best, best_score) = std::pair(cut, score);
    }
    return best;
  }

  // Keeps the left context. In a long pause, that is set aside as `earlier_speech_`, and the pause is
  // shortened.
  void drop_old_audio() {
    double uncommitted_from = now() - (has_short_utterances_ ? wordless_seconds / 2 : wordless_seconds);
    if (!pending_.empty()) uncommitted_from = std::min(uncommitted_from, pending_[0].start - lead_in_seconds);
    double cut = uncommitted_from;
    if (!committed_.empty()) {
      const double speech_end = committed_.back().end + lead_in_seconds;
      if (speech_end < uncommitted_from) {
        earlier_speech_.assign(buffer_.begin(), buffer_.begin() + samples_before(speech_end));
      } else {
        cut = pause_near(committed_.back().end - left_context_);
        if (speech_end - seconds_of(start_) >= left_context_) earlier_speech_.clear();
      }
    }
    const Index dropped = samples_before(cut);
    buffer_.erase(buffer_.begin(), buffer_.begin() + dropped);
    start_ += dropped;
    std::erase_if(committed_, [&](const Word& word) { return word.end <= seconds_of(start_); });
  }

  const LoadedModel& loaded_;
  const SearchPlan& plan_;
  double pause_;
  bool whole_utterances_;
  Index frame_samples_ = samples_per_frame(loaded_.model);
  // Such a model writes no space between two utterances, and finds words in a window that is mostly noise.
  bool has_short_utterances_ = chunker_for(loaded_.model).needs_word_breaks();
  double left_context_ = std::min(left_context_seconds, loaded_.model.description().piece_seconds());

  // It is decoded before the buffer. Without it, normalisation would amplify the noise of a pause until the
  // model found words in it, and a multilingual model would have to guess the language again.
  std::vector<float> earlier_speech_;
  std::vector<float> buffer_;
  Index start_ = 0;  // the buffer's position in the stream, in samples
  double stepped_at_ = 0;
  double decoded_at_ = 0;
  double decoding_seconds_ = 0;  // how long the latest decoding took

  std::vector<Word> committed_;  // those that the buffer still covers
  std::vector<Word> utterance_;  // committed, but not yet returned
  std::vector<Word> pending_;    // after the committed words, as of the last step
  std::vector<Word> latest_;     // the same, as of the last decoding
};

}  // namespace

std::unique_ptr<Segmenter> make_buffered_segmenter(const RecognizerState& recognizer,
                                                   const StreamOptions& options) {
  return std::make_unique<BufferedSegmenter>(recognizer, options);
}

}  // namespace asr
