#include "asr/models/heads/ctc.h"

#include <utility>

#include "asr/decoder/ctc_search.h"
#include "asr/kernels/parallel.h"
#include "asr/layers/linear.h"
#include "asr/models/model.h"
#include "heads/choices.h"

namespace asr {
namespace {

// Downloads only each frame's best class, not its logits.
std::vector<std::vector<ScoredPath>> greedy_ctc_on_gpu(Context& ctx, const Sequence& logits) {
  const DeviceRecords<kernels::Choice> on_device(ctx, logits.batch(), logits.time());
  launch_on_gpu(ctx, kernels::ChooseClasses{kernels::frames_of(logits), logits.width(), logits.values.data(),
                                            on_device.data()});
  const std::vector<kernels::Choice> choices = on_device.download(ctx, logits.batch());
  std::vector results(logits.batch(), std::vector<ScoredPath>(1));
  for (Index row = 0; row < logits.batch(); ++row) {
    for (const kernels::Choice& choice :
         std::span(choices).subspan(row * logits.time(), logits.lengths.host()[row]))
      extend_ctc_path(results[row][0], choice.frame, choice.symbol, choice.log_probability,
                      logits.width() - 1);
  }
  return results;
}

class CtcBatchSearch final : public Search {
 public:
  CtcBatchSearch(const SearchOptions& options, const WordScorer& words) : options_(options), words_(words) {}

  void advance(Context& ctx, const Sequence& logits, bool is_last) override {
    if (is_last && searches_.empty() && is_greedy(options_, words_) && ctx.device() != Device::cpu()) {
      final_results_ = greedy_ctc_on_gpu(ctx, logits);
      return;
    }
    while (std::ssize(searches_) < logits.batch())
      searches_.push_back(std::make_unique<CtcSearch>(logits.width(), options_, words_));
    std::vector<std::vector<float>> rows = to_host_rows(ctx, logits);
    if (is_last) {
      last_logits_ = std::move(rows);
      threads_ = ctx.threads();
      return;
    }
    for (std::size_t row = 0; row < rows.size(); ++row) searches_[row]->advance(rows[row]);
  }

  std::vector<std::vector<ScoredPath>> results() override {
    if (!last_logits_.empty()) finish();
    if (!final_results_.empty()) return final_results_;
    std::vector<std::vector<ScoredPath>> so_far;
    so_far.reserve(searches_.size());
    for (const auto& search : searches_) so_far.push_back(search->results());
    return so_far;
  }

 private:
  void finish() {
    const std::vector<std::vector<float>> rows = std::exchange(last_logits_, {});
    std::vector<std::unique_ptr<CtcSearch>> searches = std::exchange(searches_, {});
    final_results_.resize(rows.size());
    kernels::parallel_for(threads_, std::ssize(rows), [&](Index row) {
      const std::unique_ptr<CtcSearch> search = std::move(searches[row]);
      search->advance(rows[row]);
      final_results_[row] = search->results();
    });
  }

  const SearchOptions& options_;
  const WordScorer& words_;
  int threads_ = 1;
  std::vector<std::unique_ptr<CtcSearch>> searches_;  // one for each utterance
  std::vector<std::vector<float>> last_logits_;  // searched by `results`, while a GPU encodes the next batch
  std::vector<std::vector<ScoredPath>> final_results_;
};

class CtcHead final : public Head {
 public:
  CtcHead(Parameters& parameters, Index encoder_width, Index classes)
      : output_(parameters, "output", encoder_width, classes) {}

  Sequence project(Context& ctx, const Sequence& encoded) const override { return output_(ctx, encoded); }
  std::unique_ptr<Search> new_search(const SearchOptions& options, const WordScorer& words) const override {
    return std::make_unique<CtcBatchSearch>(options, words);
  }

 private:
  Linear output_;
};

}  // namespace

std::unique_ptr<Head> CtcConfig::build(Parameters& parameters, Index encoder_width, Index classes) const {
  return std::make_unique<CtcHead>(parameters, encoder_width, classes);
}

}  // namespace asr
