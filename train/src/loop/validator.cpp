#include "loop/validator.h"

#include <cmath>

namespace asr {
namespace {

void add_scores(StepRunner::Result& sum, const StepRunner::Result& part) {
  sum.interrupted |= part.interrupted;
  sum.loss_sum += part.loss_sum;
  sum.utterances += part.utterances;
  sum.words += part.words;
}

}  // namespace

Validator::Outcome Validator::validate(EpochMetrics& metrics) {
  StepRunner::Result dev;
  for (std::size_t i = 0; i < shares_.size(); ++i) {
    const StepRunner::Result set = score(shares_[i]);
    if (!std::isfinite(set.loss_sum)) {
      metrics.dev_loss = set.loss_sum;
      return Outcome::not_finite;
    }
    if (set.interrupted) return Outcome::interrupted;
    const bool watched = i >= options_.dev.size();
    if (set.utterances > 0 && (watched || shares_.size() > 1)) {
      metrics.sets.push_back({watched ? options_.watch[i - options_.dev.size()] : options_.dev[i], watched,
                              mean_over(set.loss_sum, set.utterances), set.words.rate()});
    }
    if (!watched) add_scores(dev, set);
  }
  metrics.dev_loss = options_.dev.empty() ? std::nan("") : mean_over(dev.loss_sum, dev.utterances);
  metrics.dev_wer = options_.dev.empty() ? std::nan("") : dev.words.rate();
  return Outcome::done;
}

StepRunner::Result Validator::score(const BatchPlan& shares) {
  Loader loader = features_.validation_loader(shares);
  StepRunner::Result sum;
  for (const std::vector<Example>& share : shares) {
    add_scores(sum, runner_.validate({share, loader.next()}));
    if (sum.interrupted || !std::isfinite(sum.loss_sum)) break;
  }
  return sum;
}

void Validator::run_largest_batches() {
  for (const BatchPlan& shares : shares_) {
    if (shares.empty()) continue;
    const std::vector<Example> share = largest_batch(shares);
    runner_.validate({share, features_.load_plain(Role::dev, share)}, StepRunner::Stop::never);
  }
}

}  // namespace asr
