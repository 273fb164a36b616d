// Chooses the pauses at which a long recording is cut. The constants were tuned on concatenated utterances
// from the training and dev sets of AN4 and speechocean762.

#include "audio/chunking/cuts.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

namespace asr {
namespace {

// Pause lengths, in seconds, that differ between models trained on short and on long utterances.
struct CutRules {
  double sure_pause;       // A pause of this length is always cut.
  double likely_pause;     // A pause of this length is cut unless that leaves too short a piece.
  double isolating_pause;  // A cut in a pause of this length needs no overlap between the chunks.
  // A pause that exceeds its margins by at most this much is divided between its neighbours.
  double shared_pause;
  // The margins: how much of a pause stays with the speech before and after it. Under an echo, the first and
  // last syllables of a phrase can pass for a pause, and Parakeet may skip a phrase whose start is cut off.
  double kept_after_speech;
  double kept_before_speech;
};
constexpr CutRules for_short_utterances{0.4, 0.36, 0.1, 0.4, 0.2, 0.3};
constexpr CutRules for_long_utterances{3, 3, 3, 2, 0.8, 1.2};

class CutChooser {
 public:
  CutChooser(const Loudness& loudness, SampleRange range, int sample_rate, double utterance_seconds)
      : loudness_(loudness),
        range_(range),
        sample_rate_(sample_rate),
        rules_(knows_only_short_utterances(utterance_seconds) ? for_short_utterances : for_long_utterances),
        longest_piece_(samples(utterance_seconds)) {
    for (SampleRange pause : loudness.pauses()) {
      pause.begin = std::max(pause.begin, range.begin);
      if (pause.length() > 0) pauses_.push_back(pause);
    }
  }

  std::vector<Cut> choose(bool separates_levels) {
    if (separates_levels) cut_at_level_steps();
    std::ranges::stable_sort(pauses_, std::greater(), &SampleRange::length);
    for (const SampleRange& pause : pauses_) consider(pause);

    std::vector<Cut> cuts;
    Index start = range_.begin;
    for (const Cut& pause : chosen_) {
      const Cut cut = within(pause);
      divide_evenly({start, cut.begin}, cuts);
      if (cut.end > range_.begin && cut.begin < range_.end) cuts.push_back(cut);
      start = cut.end;
    }
    divide_evenly({start, range_.end}, cuts);
    return cuts;
  }

 private:
  Index samples(double seconds) const { return std::llround(seconds * sample_rate_); }

  // Cuts wherever the speech level changes sharply. Features are normalised per chunk, so a model would miss
  // a quiet speaker in the same chunk as a loud one.
  void cut_at_level_steps() {
    constexpr float least_step = 12;  // The smallest change of level that forces a cut, in dB.
    const Index least_pause = samples(0.25);
    const Index least_phrase = samples(0.4);  // A shorter sound may be only a breath.
    std::vector<SampleRange> between;
    std::ranges::copy_if(pauses_, std::back_inserter(between),
                         [=](const SampleRange& pause) { return pause.length() >= least_pause; });
    between.push_back({range_.end, range_.end});
    std::optional<float> level;
    SampleRange longest{range_.begin, range_.begin};  // The longest pause since the last phrase.
    for (Index start = range_.begin; const SampleRange& pause : between) {
      const SampleRange phrase{std::exchange(start, pause.end), pause.begin};
      if (phrase.length() >= least_phrase) {
        if (level && std::abs(loudness_.peak(phrase) - *level) > least_step)
          chosen_.push_back({longest, false});
        level = loudness_.peak(phrase);
        longest = pause;
      }
      if (pause.length() > longest.length()) longest = pause;
    }
  }

  void consider(const SampleRange& pause) {
    const auto next = std::ranges::lower_bound(chosen_, pause.begin, {}, &Cut::begin);
    if (next != chosen_.end() && next->begin == pause.begin) return;
    const SampleRange piece{next == chosen_.begin() ? range_.begin : std::prev(next)->end,
                            next == chosen_.end() ? range_.end : next->begin};
    const Index shorter_part = std::min(pause.begin - piece.begin, piece.end - pause.end);
    const bool is_wanted = pause.length() >= samples(rules_.likely_pause) || piece.length() > longest_piece_;
    if (pause.length() >= samples(rules_.sure_pause) || (is_wanted && shorter_part >= longest_piece_ / 5))
      chosen_.insert(next, {pause, pause.length() < samples(rules_.isolating_pause)});
  }

  // Places a cut inside a pause, leaving a margin of silence on each side. A pause that is not much longer
  // than the margins is divided at a single point.
  Cut within(const Cut& pause) const {
    const Index tail = pause.begin == range_.begin ? 0 : samples(rules_.kept_after_speech);
    const Index lead = pause.end == range_.end ? 0 : samples(rules_.kept_before_speech);
    if (pause.length() > tail + lead + samples(rules_.shared_pause))
      return {{pause.begin + tail, pause.end - lead}, false};
    const Index point = pause.begin + (pause.length() * tail / std::max<Index>(tail + lead, 1));
    return {{point, point}, pause.has_context};
  }

  // Splits a piece that is too long and has no usable pause into equal, overlapping parts.
  void divide_evenly(SampleRange piece, std::vector<Cut>& cuts) const {
    const Index longest = std::min(2 * longest_piece_, samples(24));
    const Index parts = (piece.length() + longest - 1) / longest;
    for (Index part = 1; part < parts; ++part) {
      const Index point = piece.begin + (piece.length() * part / parts);
      cuts.push_back({{point, point}, true});
    }
  }

  const Loudness& loudness_;
  SampleRange range_;
  int sample_rate_;
  CutRules rules_;
  Index longest_piece_;
  std::vector<SampleRange> pauses_;
  std::vector<Cut> chosen_;  // The pauses chosen for cutting, in order and with their full extent.
};

}  // namespace

bool knows_only_short_utterances(double utterance_seconds) { return utterance_seconds < 10; }

std::vector<Cut> choose_cuts(const Loudness& loudness, SampleRange range, int sample_rate,
                             double utterance_seconds, bool separates_levels) {
  return CutChooser(loudness, range, sample_rate, utterance_seconds).choose(separates_levels);
}

}  // namespace asr
