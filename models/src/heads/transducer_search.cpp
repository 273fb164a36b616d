// Connects a transducer's networks to the searches in decoder/, which run on the host.

#include <algorithm>

#include "asr/layers/gather.h"
#include "asr/layers/pointwise.h"
#include "asr/models/heads/transducer.h"
#include "heads/transducer_gpu_search.h"

namespace asr {
namespace {

// Beam search keeps and drops hypotheses one by one, so each hypothesis holds its own row of the predictor's
// state on the host. The rows of one step are uploaded together as `LayerState`s.
class NetworkScorer final : public TransducerScorer {
 public:
  NetworkScorer(Context& ctx, const TransducerHead& head, const Sequence& frames)
      : ctx_(ctx),
        head_(head),
        time_(frames.time()),
        frames_(frames.values.reshape({frames.batch() * time_, frames.width()})) {}

  Index classes() const override { return head_.classes(); }
  std::span<const Index> durations() const override { return head_.config().durations; }

  State start() override {
    const Step first{std::make_shared<Prediction>(), static_cast<std::int32_t>(classes() - 1)};
    return extend({&first, 1})[0];
  }

  std::vector<State> extend(std::span<const Step> steps) override {
    std::vector<TransducerHead::TokenIds> inputs;
    for (const Step& step : steps) {
      TransducerHead::TokenIds& recent = inputs.emplace_back(prediction_in(step.state).recent_labels);
      recent.push_back(step.label);
      if (std::ssize(recent) > context_) recent.erase(recent.begin());
    }
    std::vector<LayerState> layer_states = upload_states(steps);
    const Sequence outputs = head_.run_predictor(ctx_, inputs, layer_states);
    std::vector<std::int32_t> last_rows(steps.size());
    for (Index i = 0; i < outputs.batch(); ++i)
      last_rows[i] = static_cast<std::int32_t>((i * outputs.time()) + std::ssize(inputs[i]) - 1);
    const Tensor last = gather_rows(
        ctx_, outputs.values.reshape({outputs.batch() * outputs.time(), outputs.width()}), last_rows);

    std::vector<Row> projected =
        download_rows(head_.project_predicted(ctx_, as_sequence(last)).values, steps.size());
    std::vector<std::vector<StateRow>> state_rows(steps.size());
    for (std::size_t layer = 0; layer < layer_states.size(); ++layer) {
      for (const Tensor& tensor : layer_states[layer].tensors) {
        std::vector<Row> rows = download_rows(tensor, steps.size());
        for (std::size_t i = 0; i < steps.size(); ++i) state_rows[i].push_back({layer, std::move(rows[i])});
      }
    }
    std::vector<State> states(steps.size());
    for (std::size_t i = 0; i < steps.size(); ++i) {
      states[i] = std::make_shared<Prediction>(
          Prediction{std::move(inputs[i]), std::move(state_rows[i]), std::move(projected[i])});
    }
    return states;
  }

  std::vector<float> logits(std::span<const Query> queries) override {
    std::vector<std::int32_t> rows;
    Row projected;
    for (const Query& query : queries) {
      rows.push_back(static_cast<std::int32_t>((query.utterance * time_) + query.frame));
      std::ranges::copy(prediction_in(query.state).projected, std::back_inserter(projected));
    }
    const Sequence frames = as_sequence(gather_rows(ctx_, frames_, rows));
    const Sequence sums =
        add(ctx_, frames, {Tensor::from_host(ctx_, frames.values.shape(), projected), frames.lengths});
    const bool uses_tanh = head_.config().activation == kernels::Activation::tanh;
    return head_.logits(ctx_, uses_tanh ? tanh(ctx_, sums) : relu(ctx_, sums)).values.to_host(ctx_);
  }

 private:
  using Row = std::vector<float>;

  // One hypothesis's row of one tensor of a layer's state.
  struct StateRow {
    std::size_t layer;
    Row values;
  };
  struct Prediction {
    TransducerHead::TokenIds recent_labels;  // as many as the predictor's convolutions see
    std::vector<StateRow> state;             // empty at the start, and for a stateless predictor
    Row projected;                           // the predictor's output, projected for the joint network
  };

  static const Prediction& prediction_in(const State& state) {
    return *static_cast<const Prediction*>(state.get());
  }

  Sequence as_sequence(const Tensor& rows) const {
    return {rows.reshape({1, rows.dim(0), rows.dim(1)}),
            Lengths(ctx_, {static_cast<std::int32_t>(rows.dim(0))})};
  }

  std::vector<Row> download_rows(const Tensor& tensor, std::size_t count) const {
    const Row all = tensor.to_host(ctx_);
    const auto width = static_cast<Index>(all.size() / count);
    std::vector<Row> rows;
    for (auto first = all.begin(); rows.size() < count; first += width)
      rows.emplace_back(first, first + width);
    return rows;
  }

  std::vector<LayerState> upload_states(std::span<const Step> steps) const {
    std::vector<LayerState> layers(head_.predictor().size());
    const std::vector<StateRow>& layout = prediction_in(steps[0].state).state;
    for (std::size_t part = 0; part < layout.size(); ++part) {
      Row all;
      for (const Step& step : steps)
        std::ranges::copy(prediction_in(step.state).state[part].values, std::back_inserter(all));
      layers[layout[part].layer].tensors.push_back(
          Tensor::from_host(ctx_, {std::ssize(steps), std::ssize(layout[part].values)}, all));
    }
    return layers;
  }

  Context& ctx_;
  const TransducerHead& head_;
  Index context_ = head_.config().context();
  Index time_;
  Tensor frames_;  // [batch * time, joint width]
};

class TransducerBatchSearch final : public Search {
 public:
  TransducerBatchSearch(const TransducerHead& head, const SearchOptions& options, const WordScorer& words)
      : head_(head), options_(options), words_(words) {}

  void advance(Context& ctx, const Sequence& frames, bool is_last) override {
    if (is_last && !on_host_ && is_greedy(options_, words_) && ctx.device() != Device::cpu()) {
      for (ScoredPath& path : greedy_transducer_on_gpu(ctx, head_, frames))
        gpu_results_.push_back({std::move(path)});
      return;
    }
    NetworkScorer scorer(ctx, head_, frames);
    if (!on_host_) on_host_ = TransducerSearch::make(frames.batch(), scorer, options_, words_);
    on_host_->advance(scorer, frames.lengths.host());
  }

  std::vector<std::vector<ScoredPath>> results() override {
    return on_host_ ? on_host_->results() : gpu_results_;
  }

 private:
  const TransducerHead& head_;
  const SearchOptions& options_;
  const WordScorer& words_;
  std::unique_ptr<TransducerSearch> on_host_;
  std::vector<std::vector<ScoredPath>> gpu_results_;
};

}  // namespace

std::unique_ptr<Search> TransducerHead::new_search(const SearchOptions& options,
                                                   const WordScorer& words) const {
  return std::make_unique<TransducerBatchSearch>(*this, options, words);
}

std::unique_ptr<TransducerScorer> TransducerHead::scorer(Context& ctx, const Sequence& frames) const {
  return std::make_unique<NetworkScorer>(ctx, *this, frames);
}

}  // namespace asr
