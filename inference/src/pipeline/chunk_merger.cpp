#include "pipeline/chunk_merger.h"

#include <algorithm>
#include <cmath>

#include "asr/decoder/seam.h"

namespace asr {

ChunkMerger::ChunkMerger(const Model& model, const SearchPlan& plan, LogitSink sink)
    : model_(model),
      plan_(plan),
      sink_(std::move(sink)),
      classes_(model.description().vocabulary.classes()),
      frame_samples_(samples_per_frame(model)) {}

void ChunkMerger::add(const AudioWindow::Chunk& piece, ChunkResult result) {
  const Chunker::Chunk& chunk = piece.audio;
  constexpr double same_time_seconds = 0.15;
  const Index first = chunk.start / frame_samples_;
  const Index borrowed = chunk.borrowed / frame_samples_;
  Path& path = result.hypotheses[0].path;
  labels_by_language_[result.hypotheses[0].language] += std::ssize(path);
  if (borrowed > 0) {
    drop_leading_words(path, borrowed, model_.description().vocabulary.spellings(),
                       std::llround(longest_gap_in_word / model_.output_frame_seconds()));
  }
  // Music or a pause that was cut off a clip does not cost it its n-best list.
  if (chunk.lacks_voice() && path.empty()) {
    if (stretch_.empty()) stretch_ = std::move(result.hypotheses);
    end_ = chunk.start + piece.length;
    return;
  }
  for (ScoredPath& hypothesis : result.hypotheses) {
    for (Emission& emission : hypothesis.path) {
      emission.first += first - borrowed;
      emission.end += first - borrowed;
    }
  }
  Index seam = first;
  if (chunk.overlaps) {
    seam = join_overlapping(stretch_[0].path, path, first, end_ / frame_samples_,
                            std::llround(same_time_seconds / model_.output_frame_seconds()));
  } else {
    end_stretch(false);
    stretch_ = std::move(result.hypotheses);
  }
  if (sink_)
    add_logits(first - borrowed, std::max({seam, first, held_from_}), !chunk.overlaps && chunks_ > 0,
               result.logits);
  end_ = chunk.start + piece.length;
  last_first_frame_ = first;
  ++chunks_;
}

Transcript ChunkMerger::spelt(const Path& path) const {
  const double longest_gap =
      chunker_for(model_).needs_word_breaks() ? longest_gap_in_word : std::numeric_limits<double>::infinity();
  return spell(path, model_.description().vocabulary.spellings(), model_.output_frame_seconds(), longest_gap);
}

// The next chunk overlaps only the last one, so the words before that are final, but for one that may run
// into it.
std::vector<Word> ChunkMerger::final_words() const {
  std::vector<Word> words = transcript_.words;
  if (stretch_.empty()) return words;
  const Path& path = stretch_[0].path;
  const auto open =
      std::ranges::find_if(path, [&](const Emission& emission) { return emission.end >= last_first_frame_; });
  const std::vector<Word> settled = spelt({path.begin(), open}).words;
  if (!settled.empty()) words.insert(words.end(), settled.begin(), settled.end() - 1);
  return words;
}

void ChunkMerger::end_stretch(bool at_end) {
  if (stretch_.empty()) return;
  Transcript part = chunks_ <= 1 && at_end ? plan_.transcript(stretch_) : spelt(stretch_[0].path);
  for (Word& word : part.words) {
    // The last frame can overhang the audio.
    word.end = std::min(word.end, static_cast<double>(end_) / model_.sample_rate());
    transcript_.text += (transcript_.words.empty() ? "" : " ") + word.text;
    transcript_.words.push_back(std::move(word));
  }
  transcript_.alternatives = std::move(part.alternatives);
  path_.insert(path_.end(), stretch_[0].path.begin(), stretch_[0].path.end());
}

void ChunkMerger::make_certain(Index row, Index symbol) {
  constexpr float unlikely = -30;
  const std::span<float> logits = std::span(held_logits_).subspan(row * classes_, classes_);
  std::ranges::fill(logits, unlikely);
  logits[symbol] = 0;
}

void ChunkMerger::end_logits_at(Index frame) {
  constexpr Index rows_at_a_time = 4096;
  for (Index had = std::ssize(held_logits_) / classes_;; had = 0) {
    const Index rows = std::min(frame - held_from_, had + rows_at_a_time);
    held_logits_.resize(std::max<Index>(rows, 0) * classes_);
    for (Index row = had; row < rows; ++row) make_certain(row, classes_ - 1);
    if (held_from_ + rows >= frame) return;
    sink_(held_logits_);
    held_from_ += rows;
  }
}

// `logits` start at frame `first`, and are used from `seam` on.
void ChunkMerger::add_logits(Index first, Index seam, bool follows_cut, std::span<const float> logits) {
  end_logits_at(seam);
  // A model writes no space after its last word, so the blank frame before a cut is turned into a space.
  const std::int32_t space = model_.description().vocabulary.space();
  if (follows_cut && space >= 0 && !held_logits_.empty()) {
    const std::span<const float> last = std::span(held_logits_).last(classes_);
    if (std::ranges::max(last) == last.back()) make_certain(seam - held_from_ - 1, space);
  }
  sink_(held_logits_);
  const std::span<const float> rest = logits.subspan(std::min((seam - first) * classes_, std::ssize(logits)));
  held_logits_.assign(rest.begin(), rest.end());
  held_from_ = seam;
}

void ChunkMerger::finish(Index samples) {
  end_stretch(true);
  if (!transcript_.words.empty())
    transcript_.language = std::ranges::max_element(labels_by_language_, {}, [](const auto& each) {
                             return each.second;
                           })->first;
  if (!sink_) return;
  end_logits_at(model_.output_frames(samples));
  sink_(held_logits_);
}

}  // namespace asr
