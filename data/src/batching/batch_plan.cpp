#include "asr/data/batch_plan.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace asr {

std::vector<Example> Example::parts() const {
  std::vector<Example> all{{utterance, speed, samples}};
  for (const Follower& follower : followers) {
    all.front().samples -= follower.samples;
    all.push_back({follower.utterance, follower.speed, follower.samples});
  }
  return all;
}

std::vector<Example> draw_examples(const Manifest& corpus, std::span<const double> speeds, Random random,
                                   FunctionRef<bool(Index, Index)> fit) {
  std::vector<Example> examples;
  for (Index utterance = 0; utterance < std::ssize(corpus.utterances); ++utterance) {
    const Index own = corpus.utterances[utterance].measured.samples;
    const double speed = speeds[random.fork(utterance).below(std::ssize(speeds))];
    const Index samples = std::llround(static_cast<double>(own) / speed);
    examples.push_back(fit(utterance, samples) ? Example{utterance, speed, samples}
                                               : Example{utterance, 1, own});
  }
  random.shuffle(examples);
  return examples;
}

BatchPlan bucket_by_length(std::vector<Example> examples, BatchLimit limit) {
  std::ranges::stable_sort(examples, {}, &Example::samples);
  BatchPlan plan;
  for (const Example& example : examples) {
    const Index count = plan.empty() ? 0 : std::ssize(plan.back()) + 1;
    const bool too_many = limit.utterances > 0 && count > limit.utterances;
    const bool too_long = limit.samples > 0 && count * example.samples > limit.samples;
    if (plan.empty() || too_many || too_long) plan.emplace_back();
    plan.back().push_back(example);
  }
  return plan;
}

std::vector<Example> pack_windows(std::span<const Example> examples, Index window, Random random,
                                  FunctionRef<bool(const Example&, const Example&)> can_follow) {
  std::vector<Example> inputs;
  Index room = 0;
  for (const Example& example : examples) {
    if (!inputs.empty() && inputs.back().samples + example.samples <= room &&
        can_follow(inputs.back(), example)) {
      inputs.back().samples += example.samples;
      inputs.back().followers.push_back({example.utterance, example.speed, example.samples});
    } else {
      inputs.push_back(example);
      room = std::min(window, random.below(window * 4 / 3));
    }
  }
  return inputs;
}

// Greedy load balancing: the longest utterance goes first, each to the rank that has the least audio so far.
BatchPlan shares_of(std::span<const std::vector<Example>> batches, int tower, int towers) {
  BatchPlan shares;
  for (const std::vector<Example>& batch : batches) {
    std::vector<Example>& share = shares.emplace_back();
    std::vector<Index> loads(towers);
    for (const Example& example : std::views::reverse(batch)) {
      const auto lightest = std::ranges::min_element(loads);
      *lightest += example.samples;
      if (lightest - loads.begin() == tower) share.push_back(example);
    }
    std::ranges::reverse(share);
  }
  return shares;
}

}  // namespace asr
