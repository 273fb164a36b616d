#include "joiner.h"

#include <algorithm>
#include <cmath>

#include "asr/decoder/seam.h"

namespace asr {

Transcriber::Joiner::Joiner(const Model& model, const Decoder& decoder, LogitSink sink)
    : model_(model),
      decoder_(decoder),
      sink_(std::move(sink)),
      classes_(model.description().vocabulary.classes()),
      granule_(std::llround(model.output_frame_seconds() * model.front_end().options().sample_rate)),
      chunker_(model.front_end().options().sample_rate, granule_, model.description().piece_seconds()) {}

void Transcriber::Joiner::add(const Chunker::Chunk& chunk, Index samples, Hearing hearing) {
  constexpr double same_time_seconds = 0.15;
  const Index first = chunk.start / granule_;
  const Index borrowed = chunk.borrowed / granule_;
  Path& path = hearing.results[0].path;
  std::erase_if(path, [=](const Emission& emission) { return emission.first < borrowed; });
  for (Emission& emission : path) {
    emission.first += first - borrowed;
    emission.end += first - borrowed;
  }
  Index seam = first;
  if (chunk.overlaps) {
    seam = join_overlapping(stretch_[0].path, path, first, end_ / granule_,
                            std::llround(same_time_seconds / model_.output_frame_seconds()));
  } else {
    end_stretch(false);
    stretch_ = std::move(hearing.results);
  }
  if (sink_)
    add_logits(first - borrowed, std::max({seam, first, held_from_}), !chunk.overlaps && chunks_ > 0,
               hearing.logits);
  end_ = chunk.start + samples;
  ++chunks_;
}

void Transcriber::Joiner::end_stretch(bool at_end) {
  if (stretch_.empty()) return;
  const double longest_gap =
      chunker_.needs_word_breaks() ? longest_gap_in_word : std::numeric_limits<double>::infinity();
  Transcript part = chunks_ == 1 && at_end
                        ? decoder_.transcript(stretch_)
                        : spell(stretch_[0].path, model_.description().vocabulary.spellings(),
                                model_.output_frame_seconds(), longest_gap);
  for (Word& word : part.words) {
    // The last frame can overhang the audio.
    word.end = std::min(word.end, static_cast<double>(end_) / model_.front_end().options().sample_rate);
    transcript_.text += (transcript_.words.empty() ? "" : " ") + word.text;
    transcript_.words.push_back(std::move(word));
  }
  transcript_.alternatives = std::move(part.alternatives);
  path_.insert(path_.end(), stretch_[0].path.begin(), stretch_[0].path.end());
}

void Transcriber::Joiner::make_certain(Index row, Index symbol) {
  constexpr float unlikely = -30;
  const std::span<float> logits = std::span(held_logits_).subspan(row * classes_, classes_);
  std::ranges::fill(logits, unlikely);
  logits[symbol] = 0;
}

void Transcriber::Joiner::end_logits_at(Index frame) {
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
void Transcriber::Joiner::add_logits(Index first, Index seam, bool follows_cut,
                                     std::span<const float> logits) {
  end_logits_at(seam);
  // A model writes no space after its utterance's last word, so a cut is given one, in place of a blank.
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

void Transcriber::Joiner::finish(Index samples) {
  end_stretch(true);
  if (!sink_) return;
  end_logits_at(model_.output_frames(samples));
  sink_(held_logits_);
}

}  // namespace asr
