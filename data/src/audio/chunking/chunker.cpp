#include "asr/data/chunker.h"

#include <algorithm>
#include <cmath>

#include "asr/data/audio.h"
#include "asr/data/steady_sound.h"
#include "audio/chunking/cuts.h"

namespace asr {
namespace {

// These durations are in seconds.
constexpr double buffered = 90;
constexpr double look_ahead = 5;  // A cut closer than this to the end of the buffer waits for more audio.
constexpr double context_seconds = 2;
constexpr double normalization_speech = 2;
constexpr double gap_after_borrowed_speech = 0.5;
constexpr double longest_wait_for_speech = 300;

// The parts of `voice` that lie in `piece`, counted from its start.
std::optional<std::vector<SampleRange>> voice_within(const std::optional<std::vector<SampleRange>>& voice,
                                                     SampleRange piece) {
  if (!voice) return std::nullopt;
  std::vector<SampleRange> parts;
  for (const SampleRange& range : *voice) {
    const SampleRange part{std::max(range.begin, piece.begin) - piece.begin,
                           std::min(range.end, piece.end) - piece.begin};
    if (part.length() > 0) parts.push_back(part);
  }
  return parts;
}

}  // namespace

Chunker::Chunker(int sample_rate, Index granule, double utterance_seconds, bool separates_levels)
    : sample_rate_(sample_rate),
      separates_levels_(separates_levels),
      granule_(granule),
      utterance_seconds_(std::clamp(utterance_seconds, 3.0, 24.0)) {}

Chunker Chunker::for_window(int sample_rate, Index granule, double seconds, VoiceFinder find_voice) {
  Chunker chunker(sample_rate, granule, seconds, false);
  chunker.window_ = chunker.in_samples(seconds);
  chunker.find_voice_ = std::move(find_voice);
  return chunker;
}

Index Chunker::context() const {
  const Index usual = in_samples(context_seconds);
  return window_ > 0 ? std::min(usual, window_ / 8 / granule_ * granule_) : usual;
}

bool Chunker::needs_word_breaks() const {
  return window_ == 0 && knows_only_short_utterances(utterance_seconds_);
}

Index Chunker::in_samples(double seconds) const {
  return std::max<Index>(std::llround(seconds * sample_rate_) / granule_, 1) * granule_;
}

std::vector<bool> Chunker::granules_with_sound(const Chunk& chunk) const {
  const Loudness loudness(chunk.samples, sample_rate_);
  std::vector<bool> has_sound = chunk.voice && !chunk.lacks_voice()
                                    ? granules_with_voice(chunk)
                                    : std::vector<bool>(chunk.samples.size() / granule_, true);
  for (Index i = 0; i < std::ssize(has_sound); ++i)
    has_sound[i] = has_sound[i] && !loudness.is_pause({i * granule_, (i + 1) * granule_});
  return has_sound;
}

std::vector<bool> Chunker::granules_with_voice(const Chunk& chunk) const {
  std::vector<bool> has_voice(chunk.samples.size() / granule_);
  for (const SampleRange& range : chunk.voice.value_or(std::vector<SampleRange>())) {
    for (Index i = range.begin / granule_; i < std::ssize(has_voice) && i * granule_ < range.end; ++i)
      has_voice[i] = true;
  }
  return has_voice;
}

std::vector<Chunker::Chunk> Chunker::phrases_of(const Chunk& whole, std::vector<Index> restarts) const {
  constexpr double phrase_seconds = 10;
  const std::span chunk(whole.samples);
  restarts.push_back(std::ssize(chunk));
  std::ranges::sort(restarts);
  std::vector<Chunk> phrases;
  // The left context begins within a word. That is one reason that a model skips what follows, and in the
  // context alone it invents words.
  Index start = whole.overlaps ? context() : 0;
  const auto end_phrase = [&](Index end) {
    if (end <= start) return;
    phrases.push_back({start,
                       {chunk.begin() + start, chunk.begin() + end},
                       false,
                       0,
                       voice_within(whole.voice, {start, end})});
    start = end;
  };
  for (const Index restart : restarts) {
    if (restart <= start) continue;
    const Index first = start;
    const Loudness loudness(chunk.subspan(first, restart - first), sample_rate_);
    for (const Cut& cut : choose_cuts(loudness, {0, restart - first}, sample_rate_, phrase_seconds, true))
      end_phrase(first + ((cut.begin + cut.end) / 2 / granule_ * granule_));
    end_phrase(restart);
  }
  return phrases;
}

void Chunker::feed(std::span<const float> samples, std::vector<Chunk>& chunks) {
  const std::size_t capacity = std::max(in_samples(buffered), 64 * granule_);
  while (!samples.empty()) {
    if (buffer_.size() == capacity) {
      listen_to_buffer();
      cut(chunks, false);
    }
    const std::span<const float> part = samples.first(std::min(samples.size(), capacity - buffer_.size()));
    buffer_.insert(buffer_.end(), part.begin(), part.end());
    samples = samples.subspan(part.size());
  }
}

void Chunker::finish(std::vector<Chunk>& chunks) {
  const Index longest = window_ > 0 ? window_ : std::llround(longest_seconds * sample_rate_);
  listen_to_buffer();
  const bool is_divided_by_voice =
      voice_ && !edges_of_voice(*voice_, {0, std::ssize(buffer_)}, sample_rate_).empty();
  if (start_ > 0 || std::ssize(buffer_) > longest || is_divided_by_voice) {
    cut(chunks, true);
    release_waiting(chunks);
  } else if (!buffer_.empty()) {
    chunks.push_back({0, std::move(buffer_), false, 0, std::move(voice_)});
  }
}

void Chunker::listen_to_buffer() {
  if (!find_voice_) return;
  voice_ = find_voice_(buffer_);
  // The detector can take a hum for a voice, until it has heard a second or so of it. But a word differs from
  // what follows it. The first moment is left out, since a hum may start with a click.
  const Index reach = in_samples(3);
  std::erase_if(*voice_, [&](SampleRange range) {
    if (range.length() > reach) return false;
    const Index begin = std::min(range.begin + in_samples(0.06), range.end);
    const Index end = std::min(range.end + reach, std::ssize(buffer_));
    return is_steady(std::span(buffer_).subspan(begin, end - begin), sample_rate_);
  });
}

void Chunker::cut(std::vector<Chunk>& chunks, bool at_end) {
  const Loudness loudness(buffer_, sample_rate_);
  const Index size = std::ssize(buffer_);
  const Index limit = at_end ? size : size - in_samples(look_ahead);
  // A model trained on short utterances has seen little silence, so it gets pauses in small pieces.
  const Index longest_pause_piece =
      window_ > 0 ? window_ - context()
                  : in_samples(needs_word_breaks() ? normalization_speech / 2 : utterance_seconds_);
  const auto on_grid = [&](Index sample) { return sample == size ? size : sample / granule_ * granule_; };
  // Moving a chunk's start back onto the grid can add a granule to it.
  const std::vector<Cut> cuts =
      window_ > 0 ? choose_window_cuts(loudness, voice_, {done_, size}, sample_rate_,
                                       {window_ - granule_, context(), overlaps_})
                  : choose_cuts(loudness, {done_, size}, sample_rate_, utterance_seconds_, separates_levels_);
  for (const Cut& cut : cuts) {
    if (cut.begin > limit) break;
    add_piece(loudness, on_grid(cut.begin), cut.has_context, chunks);
    for (const Index end = on_grid(std::min(cut.end, limit)); done_ < end;)
      add_piece(loudness, std::min(done_ + longest_pause_piece, end), false, chunks);
  }
  if (at_end) add_piece(loudness, size, false, chunks);
  const Index dropped = done_ - (overlaps_ ? std::min(done_, context()) : 0);
  buffer_.erase(buffer_.begin(), buffer_.begin() + dropped);
  start_ += dropped;
  done_ -= dropped;
}

void Chunker::add_piece(const Loudness& loudness, Index end, bool has_context, std::vector<Chunk>& chunks) {
  if (end <= done_) return;
  Index begin = overlaps_ ? std::max<Index>(done_ - context(), 0) : done_;
  const SampleRange own{std::exchange(done_, end), end};
  if (has_context) end = std::min(end + context(), std::ssize(buffer_));
  // Digital silence is trimmed from the ends of a chunk, because it would skew the feature normalisation.
  const auto is_silent_at = [&](Index first) {
    return end - begin >= granule_ && is_silent(std::span(buffer_).subspan(first, granule_));
  };
  while (!overlaps_ && is_silent_at(begin)) begin += granule_;
  while (!has_context && is_silent_at(end - granule_)) end -= granule_;
  const bool overlaps = std::exchange(overlaps_, has_context && end > begin);
  if (end == begin) return;

  Chunk chunk{start_ + begin, {buffer_.begin() + begin, buffer_.begin() + end}, overlaps};
  if (window_ > 0) {
    chunk.voice = voice_within(voice_, {begin, end});
    chunks.push_back(std::move(chunk));
    return;
  }
  // A chunk that is this many dB below the surrounding speech counts as a pause.
  constexpr float faint = 35;
  const Index reach = in_samples(10);
  const bool is_faint =
      loudness.peak(own) < loudness.peak({std::max<Index>(own.begin - reach, 0), own.end + reach}) - faint;
  if (loudness.is_pause(own) || is_faint) {
    waiting_.push_back(std::move(chunk));
    if (!speech_.empty() || start_ + end - waiting_[0].start > in_samples(longest_wait_for_speech))
      release_waiting(chunks);
    return;
  }
  const Index lent = std::min(in_samples(normalization_speech), (end - begin) / granule_ * granule_);
  speech_.resize(lent > 0 ? in_samples(normalization_speech) : 0);
  for (Index i = 0; i < std::ssize(speech_); ++i) speech_.rbegin()[i] = chunk.samples.rbegin()[i % lent];
  release_waiting(chunks);
  chunks.push_back(std::move(chunk));
}

void Chunker::release_waiting(std::vector<Chunk>& chunks) {
  for (Chunk& chunk : std::exchange(waiting_, {})) {
    // A model can emit a word after it has been said, so a gap keeps the borrowed words out of the chunk's
    // own frames. The gap is the chunk's start backwards, which has the same noise and no words.
    const bool has_gap = !speech_.empty() && !needs_word_breaks();
    const Index whole_granules = std::ssize(chunk.samples) / granule_ * granule_;
    const Index gap = has_gap ? std::min(in_samples(gap_after_borrowed_speech), whole_granules) : 0;
    std::vector<float> borrowed = speech_;
    borrowed.insert(borrowed.end(), chunk.samples.rend() - gap, chunk.samples.rend());
    chunk.samples.insert(chunk.samples.begin(), borrowed.begin(), borrowed.end());
    chunk.borrowed = std::ssize(borrowed);
    chunks.push_back(std::move(chunk));
  }
}

}  // namespace asr
