#pragma once

// A random transducer model, for comparing beam search with an exhaustive search.

#include <algorithm>
#include <cmath>
#include <map>

#include "asr/core/random.h"
#include "asr/decoder/transducer_search.h"

namespace asr::test {

using Text = std::vector<std::int32_t>;
using Probabilities = std::map<Text, double>;

inline Text text_of(const Path& path) {
  Text text;
  for (const Emission& emission : path) text.push_back(emission.symbol);
  return text;
}

inline Text likeliest(const Probabilities& texts) {
  return std::ranges::max_element(texts, {}, &Probabilities::value_type::second)->first;
}

inline double softmax_at(std::span<const float> logits, std::int32_t k) {
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit);
  return std::exp(logits[k]) / sum;
}

// A transducer whose logits are a random function of the utterance, the frame and all the labels so far.
class RandomTransducer final : public TransducerScorer {
 public:
  static constexpr std::int32_t blank = 2;

  float blank_bonus = 0.5;
  Index extensions = 0;

  std::vector<float> scores(Index utterance, Index frame, const Text& text) const {
    Random random = Random(utterance).fork(frame);
    for (const std::int32_t label : text) random = random.fork(label);
    return {random.uniform(-2, 2), random.uniform(-2, 2), random.uniform(-2, 2) + blank_bonus};
  }

  // Adds the probability of every alignment with up to 7 labels to its text's entry in `texts`.
  // NOLINTNEXTLINE(misc-no-recursion)
  void enumerate(Index utterance, Index frame, Index frames, const Text& text, double so_far,
                 Probabilities& texts) const {
    if (frame == frames) {
      texts[text] += so_far;
      return;
    }
    const std::vector<float> logits = scores(utterance, frame, text);
    enumerate(utterance, frame + 1, frames, text, so_far * softmax_at(logits, blank), texts);
    for (std::int32_t label = 0; label < blank && text.size() < 7; ++label) {
      Text longer = text;
      longer.push_back(label);
      enumerate(utterance, frame, frames, longer, so_far * softmax_at(logits, label), texts);
    }
  }

  Index classes() const override { return 3; }
  State start() override { return std::make_shared<Text>(); }
  std::vector<State> extend(std::span<const Step> steps) override {
    ++extensions;
    std::vector<State> states;
    for (const Step& step : steps) {
      const auto text = std::make_shared<Text>(*static_cast<const Text*>(step.state.get()));
      text->push_back(step.label);
      states.push_back(text);
    }
    return states;
  }
  std::vector<float> logits(std::span<const Query> queries) override {
    std::vector<float> all;
    for (const Query& query : queries) {
      std::ranges::copy(scores(query.utterance, query.frame, *static_cast<const Text*>(query.state.get())),
                        std::back_inserter(all));
    }
    return all;
  }
};

/// Decodes a batch of whole utterances with `TransducerSearch`.
inline std::vector<std::vector<ScoredPath>> search_transducer(TransducerScorer& scorer,
                                                              std::span<const std::int32_t> frames,
                                                              const SearchOptions& options,
                                                              const WordScorer& words = {}) {
  const auto search = TransducerSearch::make(std::ssize(frames), scorer, options, words);
  search->advance(scorer, frames);
  return search->results();
}

}  // namespace asr::test
