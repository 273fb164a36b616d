#include "pipeline/skipped_speech.h"

#include <algorithm>

namespace asr {
namespace {

constexpr double least_skipped_seconds = 2;
constexpr std::size_t least_labels_gained = 8;
constexpr std::size_t least_labels_gained_in_voice = 4;  // where a VAD has ruled out music and noise

// Returns the sample at which each stretch of sound without labels starts. A label can end before its word
// does, so a start moves to a pause that follows closely.
std::vector<Index> skipped_starts(const Chunker& chunker, const Chunker::Chunk& chunk, const Path& path) {
  const Index reach = chunker.in_samples(0.5) / chunker.granule();
  std::vector<Index> starts;
  const Index least = chunker.in_samples(least_skipped_seconds) / chunker.granule();
  const Index frames = std::ssize(chunk.samples) / chunker.granule();
  std::vector<bool> has_sound;  // It is measured only if there is a gap.
  for (std::size_t next = 0; next <= path.size(); ++next) {
    const Index first = next == 0 ? 0 : path[next - 1].end;
    const Index end = next == path.size() ? frames : std::min(path[next].first, frames);
    if (end - first < least) continue;
    if (has_sound.empty())
      has_sound = chunk.voice ? chunker.granules_with_voice(chunk) : chunker.granules_with_sound(chunk);
    const auto gap = has_sound.begin() + first;
    if (std::count(gap, gap + (end - first), true) < least) continue;
    const Index to_pause = std::find(gap, gap + reach, false) - gap;
    starts.push_back((first + (first > 0 && to_pause < reach ? to_pause : 0)) * chunker.granule());
  }
  return starts;
}

// Each phrase's `recording` is the index of its chunk, and its `start` counts from the start of that chunk.
AudioWindow phrases_to_retry(const Chunker& chunker, const AudioWindow& window,
                             std::span<const ChunkResult> results) {
  AudioWindow retry;
  for (std::size_t i = 0; i < window.chunks.size(); ++i) {
    const AudioWindow::Chunk& chunk = window.chunks[i];
    if (chunk.error || chunk.audio.borrowed > 0 || chunk.audio.lacks_voice()) continue;
    const ScoredPath& first_try = results[i].hypotheses[0];
    const std::vector<Index> starts =
        first_try.is_truncated ? std::vector<Index>{0} : skipped_starts(chunker, chunk.audio, first_try.path);
    if (starts.empty()) continue;
    std::vector<Chunker::Chunk> phrases = chunker.phrases_of(chunk.audio, starts);
    if (phrases.size() == 1 && phrases[0].start == 0) continue;  // That would be the same chunk again.
    for (Chunker::Chunk& phrase : phrases) {
      if (phrase.start < starts[0] || phrase.lacks_voice()) continue;
      const Index length = std::ssize(phrase.samples);
      retry.chunks.push_back(
          {i, std::move(phrase), length, {}, chunk.channel, chunk.language_votes, first_try.language});
    }
  }
  return retry;
}

}  // namespace

void recover_skipped_speech(const Chunker& chunker, AudioWindow& window, std::span<ChunkResult> results,
                            const WindowDecoder& decode) {
  AudioWindow retry = phrases_to_retry(chunker, window, results);
  if (retry.empty()) return;
  const std::vector<ChunkResult> retried = decode(retry);
  std::vector<ScoredPath> joined(results.size());
  for (std::size_t i = 0; i < retried.size(); ++i) {
    const AudioWindow::Chunk& phrase = retry.chunks[i];
    if (phrase.error) window.chunks[phrase.recording].error = phrase.error;
    ScoredPath& whole = joined[phrase.recording];
    const Index offset = phrase.audio.start / chunker.granule();
    if (i == 0 || retry.chunks[i - 1].recording != phrase.recording) {
      // What came before the skip stays: a new cut there could only lose words.
      whole = results[phrase.recording].hypotheses[0];
      std::erase_if(whole.path, [&](const Emission& emission) { return emission.first >= offset; });
    }
    if (whole.language.empty()) whole.language = retried[i].hypotheses[0].language;
    whole.score += retried[i].hypotheses[0].score;
    for (Emission emission : retried[i].hypotheses[0].path) {
      emission.first += offset;
      emission.end += offset;
      whole.path.push_back(emission);
    }
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    const ScoredPath& first_try = results[i].hypotheses[0];
    const std::size_t least_gain =
        window.chunks[i].audio.voice ? least_labels_gained_in_voice : least_labels_gained;
    if (joined[i].path.size() >= first_try.path.size() + (first_try.is_truncated ? 0 : least_gain))
      results[i].hypotheses = {std::move(joined[i])};
  }
}

}  // namespace asr
