#include <bit>
#include <numeric>

#include "asr/decoder/ctc_search.h"
#include "finishing.h"
#include "prefix.h"
#include "scores.h"

namespace asr {

// Scores are probabilities and not logarithms, rescaled at each frame so that the best is 1. Summing
// alignments then needs no exp or log. The language model and hot word score of a label is applied as a
// factor.
class CtcBeamSearch::Beam {
 public:
  Beam(const SearchOptions& options, const WordScorer& words)
      : width_(options.beam),
        max_labels_(options.most_labels),
        label_mass_(options.label_mass),
        least_share_(std::exp(-std::min(options.margin, 600.0))),
        blank_skip_(options.blank_skip),
        words_(words),
        within_word_(std::exp(words.max_gain_within_word())),
        beam_{{.in_blank = 1, .headroom = std::exp(words.max_gain(words.start())), .words = words.start()}} {}

  void advance(std::span<const float> logits) {
    take_softmax(logits);
    for (Hypothesis& each : beam_) stay(each);
    const std::size_t staying = beam_.size();
    if (probabilities_.back() <= blank_skip_) {
      merge_into_children();
      extend();
    }
    keep_best(staying);
    ++frame_;
  }

  std::vector<ScoredPath> results(int count) const {
    std::vector<std::pair<double, const Hypothesis*>> scored;
    scored.reserve(beam_.size());
    for (const Hypothesis& each : beam_) scored.emplace_back(log_scale_ + std::log(each.total()), &each);
    return best_finished(scored, count, words_, [](const Hypothesis& each) { return each.whole().path(); });
  }

 private:
  struct Hypothesis {
    double in_blank = 0;
    double in_label = 0;
    // `was_blank` and `was_total` are the hypothesis's probabilities before the current frame.
    double was_blank = 0;
    double was_total = 0;
    double factor = 1;    // The language model and hot word factor of the hypothesis's last label.
    double headroom = 1;  // An upper bound on the factor of any next label that ends a word.
    // `text` and `parent_text` are hashes of the label sequence, with and without its last label.
    std::uint64_t text = 0;
    std::uint64_t parent_text = 0;
    // The index of the parent whose timestamps this hypothesis will inherit after this frame, or -1.
    std::int32_t timed_by = -1;
    Emission last{-1, 0, 0, 0};
    Prefix before;
    WordScorer::State words;

    double total() const { return in_blank + in_label; }
    double before_label(std::int32_t label) const { return label == last.symbol ? was_blank : was_total; }
    Prefix whole() const { return last.symbol < 0 ? before : before.then(last); }
  };

  static constexpr std::int32_t vacant = -1;

  static std::uint64_t text_after(std::uint64_t text, std::int32_t label) {
    return Random(text).fork(label).key();
  }

  // Computes the frame's softmax. Probabilities are clamped above 0, so that some hypothesis always survives.
  void take_softmax(std::span<const float> logits) {
    logits_ = logits;
    const float largest = std::ranges::max(logits);
    probabilities_.resize(logits.size());
    std::ranges::transform(logits, probabilities_.begin(),
                           [=](float logit) { return std::exp(std::max(logit - largest, -87.0F)); });
    const double sum = std::reduce(probabilities_.begin(), probabilities_.end());
    for (const double scale = 1 / sum; double& probability : probabilities_) probability *= scale;
    normalizer_ = largest + std::log(sum);
  }

  double log_probability(std::int32_t label) const { return std::max(logits_[label] - normalizer_, -87.0); }

  void stay(Hypothesis& each) const {
    each.was_blank = each.in_blank;
    each.was_total = each.total();
    each.in_blank = each.was_total * probabilities_.back();
    if (each.last.symbol >= 0) each.in_label *= probabilities_[each.last.symbol];
  }

  // Returns the hash table slot of the hypothesis with this text, or the empty slot where it would go.
  std::int32_t& slot_of(std::uint64_t text) {
    std::size_t slot = text & (table_.size() - 1);
    while (table_[slot] != vacant && beam_[table_[slot]].text != text)
      slot = (slot + 1) & (table_.size() - 1);
    return table_[slot];
  }

  // Prefix merging: if a hypothesis and its parent are both in the beam, the parent's extension is added to
  // it. Only such extensions can duplicate a hypothesis, and they are never pruned.
  void merge_into_children() {
    table_.assign(std::bit_ceil(8 * beam_.size()), vacant);
    for (std::int32_t index = 0; index < std::ssize(beam_); ++index) slot_of(beam_[index].text) = index;
    for (Hypothesis& child : beam_) {
      const std::int32_t label = child.last.symbol;
      const std::int32_t parent = label < 0 ? vacant : slot_of(child.parent_text);
      if (parent == vacant) continue;
      const double added = beam_[parent].before_label(label) * probabilities_[label] * child.factor;
      if (added > child.total()) child.timed_by = parent;
      child.in_label += added;
    }
  }

  double mass_above(double probability) const {
    double mass = 0;
    for (const double other : probabilities_) mass += other > probability ? other : 0;
    return mass;
  }

  // Fills `labels_` with the labels that could give an extension above the pruning threshold, most likely
  // first.
  void choose_labels(double threshold, double best) {
    const double headroom = std::ranges::max_element(beam_, {}, &Hypothesis::headroom)->headroom;
    const double least = threshold / (best * std::max(headroom, within_word_));
    labels_.clear();
    for (std::int32_t label = 0; label + 1 < std::ssize(probabilities_); ++label) {
      if (probabilities_[label] > least &&
          best * probabilities_[label] * (words_.ends_word(label) ? headroom : within_word_) > threshold)
        labels_.push_back(label);
    }
    const auto kept = labels_.begin() + std::min<Index>(max_labels_, std::ssize(labels_));
    std::ranges::partial_sort(labels_, kept, std::greater(),
                              [&](std::int32_t label) { return probabilities_[label]; });
    labels_.erase(kept, labels_.end());
    while (label_mass_ < 1 && !labels_.empty() && mass_above(probabilities_[labels_.back()]) >= label_mass_)
      labels_.pop_back();
  }

  // Extends the hypotheses by one label. The most likely labels go first, which raises the pruning threshold
  // early.
  void extend() {
    const auto parents = static_cast<std::int32_t>(beam_.size());
    const auto [worst, best] = std::ranges::minmax_element(beam_, {}, &Hypothesis::total);
    double threshold = std::max(best->total() * least_share_, parents == width_ ? worst->total() : 0);
    choose_labels(threshold, std::ranges::max_element(beam_, {}, &Hypothesis::was_total)->was_total);
    for (const std::int32_t label : labels_) {
      const bool ends_word = words_.ends_word(label);
      const double probability = probabilities_[label];
      if (!ends_word && probability * within_word_ <= threshold) continue;
      for (std::int32_t index = 0; index < parents; ++index) {
        const Hypothesis& parent = beam_[index];
        const double acoustic = parent.before_label(label) * probability;
        if (acoustic * (ends_word ? parent.headroom : within_word_) > threshold)
          threshold = std::max(threshold, try_extension(index, label, acoustic, threshold) * least_share_);
      }
      if (std::ssize(beam_) >= parents + width_) threshold = std::max(threshold, prune_extensions(parents));
    }
  }

  // Adds the extension of a hypothesis by a label to the beam, and returns its score. Returns 0 if it is
  // pruned or already there.
  double try_extension(std::int32_t index, std::int32_t label, double acoustic, double threshold) {
    const Hypothesis& parent = beam_[index];
    const std::uint64_t text = text_after(parent.text, label);
    if (slot_of(text) != vacant) return 0;
    WordScorer::State state = parent.words;
    const double factor = std::exp(std::min(words_.advance(state, label), 600.0));
    if (acoustic * factor <= threshold) {
      // Remembering the factor saves language model lookups on later frames.
      if (words_.only_ends_word(label)) beam_[index].headroom = factor;
      return 0;
    }
    beam_.push_back({.in_label = acoustic * factor,
                     .factor = factor,
                     .text = text,
                     .parent_text = parent.text,
                     .timed_by = index,
                     .last = {label},
                     .words = state});
    return acoustic * factor;
  }

  // Returns the score of the worst hypothesis that fits in the beam, or 0 if all of them fit.
  double score_to_beat() {
    totals_.resize(beam_.size());
    std::ranges::transform(beam_, totals_.begin(), &Hypothesis::total);
    if (std::ssize(totals_) <= width_) return 0;
    std::ranges::nth_element(totals_, totals_.begin() + width_ - 1, std::greater());
    return totals_[width_ - 1];
  }

  double prune_extensions(std::int32_t parents) {
    const double least = score_to_beat();
    const auto weak = [=](const Hypothesis& each) { return each.total() < least; };
    beam_.erase(std::remove_if(beam_.begin() + parents, beam_.end(), weak), beam_.end());
    return least;
  }

  // Updates the timestamps. Each hypothesis takes those of the alignment that contributed most to its
  // probability.
  void update_timings(std::size_t staying, double least) {
    retimed_.clear();
    for (Hypothesis& each : beam_) {
      if (each.timed_by >= 0 && each.total() >= least)
        retimed_.emplace_back(&each, beam_[each.timed_by].whole());
    }
    for (Hypothesis& each : std::span(beam_).first(staying)) {
      if (each.in_label <= each.in_blank) continue;
      each.last.end = frame_ + 1;
      each.last.log_probability = std::max(each.last.log_probability, log_probability(each.last.symbol));
    }
    for (auto& [each, before] : retimed_) {
      each->before = std::move(before);
      each->last = {each->last.symbol, frame_, frame_ + 1, log_probability(each->last.symbol)};
      each->headroom = std::exp(std::min(words_.max_gain(each->words), 600.0));
      each->timed_by = -1;
    }
  }

  void keep_best(std::size_t staying) {
    const double last_place = score_to_beat();
    const double best = std::ranges::max(totals_);
    const double least = std::max(last_place, best * least_share_);
    update_timings(staying, least);
    const double scale = 1 / best;
    Index ties = width_ - std::ranges::count_if(totals_, [=](double total) { return total > least; });
    for (std::size_t index = beam_.size(); index-- > 0;) {
      Hypothesis& each = beam_[index];
      if (each.total() > least || (each.total() == least && ties-- > 0)) {
        each.in_blank *= scale;
        each.in_label *= scale;
      } else {
        if (&each != &beam_.back()) each = std::move(beam_.back());
        beam_.pop_back();
      }
    }
    log_scale_ += std::log(best);
  }

  Index width_;
  Index max_labels_;
  double label_mass_;
  double least_share_;
  double blank_skip_;
  const WordScorer& words_;
  double within_word_;

  std::vector<Hypothesis> beam_;  // The current hypotheses, unsorted.
  double log_scale_ = 0;
  Index frame_ = 0;

  // The members below are scratch space for the current frame.
  std::span<const float> logits_;
  double normalizer_ = 0;
  std::vector<double> probabilities_;
  std::vector<std::int32_t> labels_;
  // A hash table from text to index, of the hypotheses that were in the beam before this frame.
  std::vector<std::int32_t> table_;
  std::vector<double> totals_;
  std::vector<std::pair<Hypothesis*, Prefix>> retimed_;
};

CtcBeamSearch::CtcBeamSearch(const SearchOptions& options, const WordScorer& words)
    : beam_(std::make_unique<Beam>(options, words)) {}

CtcBeamSearch::~CtcBeamSearch() = default;

void CtcBeamSearch::advance(std::span<const float> logits) {
  require_numbers(logits);
  beam_->advance(logits);
}

std::vector<ScoredPath> CtcBeamSearch::results(int count) const { return beam_->results(count); }

}  // namespace asr
