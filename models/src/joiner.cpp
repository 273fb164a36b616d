#include "joiner.h"

#include <algorithm>
#include <cmath>

#include "asr/decoder/seam.h"

namespace asr {

Transcriber::Joiner::Joiner(const Model& model, const Decoder& decoder, Keep keep)
    : model_(model),
      decoder_(decoder),
      keep_(keep),
      classes_(model.description().vocabulary.classes()),
      granule_(std::llround(model.output_frame_seconds() * model.front_end().options().sample_rate)) {}

void Transcriber::Joiner::add(Index start, Index samples, bool overlaps, Hearing hearing) {
  constexpr double same_time_seconds = 0.15;
  const Index first = start / granule_;
  for (Emission& emission : hearing.results[0].path) {
    emission.first += first;
    emission.end += first;
  }
  if (overlaps) {
    join_overlapping(stretch_[0].path, hearing.results[0].path, first, end_ / granule_,
                     std::llround(same_time_seconds / model_.output_frame_seconds()));
  } else {
    end_stretch(false);
    stretch_ = std::move(hearing.results);
  }
  if (keep_ == Keep::logits_too) add_logits(first, overlaps, hearing.logits);
  end_ = start + samples;
  ++chunks_;
}

void Transcriber::Joiner::end_stretch(bool at_end) {
  if (stretch_.empty()) return;
  // A piece may still hold two utterances, between which a model has never had to write a space.
  constexpr double longest_gap = 0.35;
  Transcript part = chunks_ == 1 && at_end
                        ? decoder_.transcript(stretch_)
                        : spell(stretch_[0].path, model_.description().vocabulary.spellings(),
                                model_.output_frame_seconds(), longest_gap);
  Transcript& whole = result_.transcript;
  for (Word& word : part.words) {
    // The last frame can overhang the audio.
    word.end = std::min(word.end, static_cast<double>(end_) / model_.front_end().options().sample_rate);
    whole.text += (whole.words.empty() ? "" : " ") + word.text;
    whole.words.push_back(std::move(word));
  }
  whole.alternatives = std::move(part.alternatives);
}

void Transcriber::Joiner::make_certain(Index frame, Index symbol) {
  constexpr float unlikely = -30;
  const std::span<float> row = std::span(result_.logits).subspan(frame * classes_, classes_);
  std::ranges::fill(row, unlikely);
  row[symbol] = 0;
}

void Transcriber::Joiner::pad_logits(Index frames) {
  const Index had = std::ssize(result_.logits) / classes_;
  result_.logits.resize(frames * classes_);
  for (Index frame = had; frame < frames; ++frame) make_certain(frame, classes_ - 1);
}

// A model writes no space after its utterance's last word, so a pause is given one.
void Transcriber::Joiner::add_logits(Index first, bool overlaps, std::span<const float> logits) {
  const Index from = overlaps ? (first + (end_ / granule_)) / 2 : first;
  pad_logits(from);
  const std::vector<std::string>& spellings = model_.description().vocabulary.spellings();
  const auto space = std::ranges::find(spellings, " ");
  if (!overlaps && chunks_ > 0 && space != spellings.end()) make_certain(from - 1, space - spellings.begin());
  const std::span<const float> rest = logits.subspan(std::min((from - first) * classes_, std::ssize(logits)));
  result_.logits.insert(result_.logits.end(), rest.begin(), rest.end());
}

Transcriber::Result Transcriber::Joiner::finish(Index samples) && {
  end_stretch(true);
  if (keep_ == Keep::logits_too) pad_logits(model_.output_frames(samples));
  result_.samples = samples;
  return std::move(result_);
}

}  // namespace asr
