#include "asr/data/chunker.h"

#include <algorithm>
#include <cmath>

#include "asr/data/audio.h"
#include "pauses.h"

namespace asr {
namespace {

using Pause = Pauses::Pause;

// In seconds; chosen on joined utterances of AN4's training and dev sets.
constexpr double sure_pause = 0.5;
constexpr double least_pause = 0.25;  // if it leaves no piece shorter than the next
constexpr double shortest_piece = 1;
constexpr double kept_after_speech = 0.15;
constexpr double kept_before_speech = 0.25;

constexpr float safe_to_skip = 12;  // dB below speech

Index length_of(const Pause& pause) { return pause.end - pause.begin; }

// In order. The longest have first claim.
std::vector<Pause> worth_cutting(std::vector<Pause> pauses, double sample_rate) {
  const auto seconds = [=](Index samples) { return static_cast<double>(samples) / sample_rate; };
  std::erase_if(pauses, [&](const Pause& pause) { return seconds(length_of(pause)) < least_pause; });
  std::ranges::stable_sort(pauses, std::greater(), length_of);
  std::vector<Pause> chosen;
  for (const Pause& pause : pauses) {
    const auto too_near = [&](const Pause& other) {
      return seconds(std::max(other.begin - pause.end, pause.begin - other.end)) < shortest_piece;
    };
    if (seconds(length_of(pause)) >= sure_pause || (!too_near({}) && std::ranges::none_of(chosen, too_near)))
      chosen.push_back(pause);
  }
  std::ranges::sort(chosen, {}, &Pause::begin);
  return chosen;
}

}  // namespace

Index Chunker::in_samples(double seconds) const { return std::llround(seconds * sample_rate_); }

void Chunker::feed(std::span<const float> samples, std::vector<Chunk>& chunks) {
  const std::size_t longest = in_samples(longest_seconds);
  while (!samples.empty()) {
    if (buffer_.size() == longest) cut(chunks, false);
    const std::span<const float> part = samples.first(std::min(samples.size(), longest - buffer_.size()));
    buffer_.insert(buffer_.end(), part.begin(), part.end());
    samples = samples.subspan(part.size());
  }
}

void Chunker::finish(std::vector<Chunk>& chunks) {
  if (start_ > 0) cut(chunks, true);
  if (!buffer_.empty()) chunks.push_back({start_, std::move(buffer_), overlaps_});
}

Index Chunker::emit(std::vector<Chunk>& chunks, Index begin, Index end, Index next) {
  const bool will_overlap = next < end;
  // Digital silence at a piece's ends would skew its normalisation.
  const auto is_silent_at = [&](Index first) {
    return end - begin >= granule_ && is_silent(std::span(buffer_).subspan(first, granule_));
  };
  while (!overlaps_ && is_silent_at(begin)) begin += granule_;
  while (!will_overlap && is_silent_at(end - granule_)) end -= granule_;
  if (end > begin)
    chunks.push_back({start_ + begin, {buffer_.begin() + begin, buffer_.begin() + end}, overlaps_});
  overlaps_ = will_overlap && end > begin;
  return next;
}

void Chunker::cut(std::vector<Chunk>& chunks, bool at_end) {
  Pauses pauses = find_pauses(buffer_, sample_rate_);
  speech_level_ = std::max(speech_level_, pauses.speech_level);
  const Index size = std::ssize(buffer_);
  const Index tail = in_samples(kept_after_speech);
  const Index lead = in_samples(kept_before_speech);
  const Index covered = overlaps_ ? in_samples(overlap_seconds) + granule_ : 0;  // by the chunk before

  Index done = 0;
  const auto on_grid = [&](Index sample) { return sample / granule_ * granule_; };
  for (Pause& pause : pauses.all) pause.begin = std::max(pause.begin, covered);
  for (const Pause& pause : worth_cutting(pauses.all, sample_rate_)) {
    // At an edge of the buffer there is speech on one side only.
    const bool opens = pause.begin == 0;
    const bool closes = size - pause.end < tail;
    if (length_of(pause) > tail + lead && pause.loudest < speech_level_ - safe_to_skip) {
      done = emit(chunks, done, opens ? 0 : on_grid(pause.begin + tail),
                  closes && at_end ? size : on_grid(pause.end - lead));
    } else if (const Index inside = on_grid(pause.begin + (length_of(pause) * tail / (tail + lead)));
               !opens && !closes) {
      done = emit(chunks, done, inside, inside);
    }
  }
  if (!at_end && done == 0)
    done = emit(chunks, done, size, on_grid(std::max(size - in_samples(overlap_seconds), granule_)));
  buffer_.erase(buffer_.begin(), buffer_.begin() + std::min(done, size));
  start_ += done;
}

}  // namespace asr
