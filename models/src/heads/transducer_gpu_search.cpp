#include "heads/transducer_gpu_search.h"

#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/units.h"
#include "asr/kernels/gather.h"
#include "heads/choices.h"

namespace asr {
namespace {

using kernels::EmittedLabel;
using kernels::RoundOutcome;
using kernels::SearchedJoint;

void append_label(ScoredPath& result, const EmittedLabel& label, Index frames) {
  result.path.push_back({label.symbol, label.frame, std::min<Index>(label.frame + label.duration, frames),
                         label.log_probability});
}

// Collects the labels of a search that runs in rounds, which the host queues several at a time.
class RoundLog {
 public:
  RoundLog(Context& ctx, const Lengths& lengths, Index capacity)
      : ctx_(ctx),
        lengths_(lengths),
        outcomes_(ctx, capacity, lengths.batch()),
        results_(lengths.batch()),
        frames_left_(lengths.longest()) {}

  RoundOutcome* outcomes() const { return outcomes_.data(); }
  // The most frames that any utterance has yet to search.
  Index frames_left() const { return frames_left_; }
  const std::vector<ScoredPath>& results() const { return results_; }

  // Waits for the rounds that were queued last.
  void read(Index rounds) {
    const std::vector<RoundOutcome> all = outcomes_.download(ctx_, rounds);
    for (Index i = 0; i < std::ssize(all); ++i) {
      const Index row = i % lengths_.batch();
      require_number(all[i].label.log_probability);
      if (all[i].label.symbol >= 0) append_label(results_[row], all[i].label, lengths_.host()[row]);
      frames_left_ = std::max<Index>(row == 0 ? 0 : frames_left_, all[i].frames_left);
    }
  }

 private:
  Context& ctx_;
  Lengths lengths_;
  DeviceRecords<RoundOutcome> outcomes_;
  std::vector<ScoredPath> results_;
  Index frames_left_;
};

// One kernel runs the whole search, predictor included.
std::vector<ScoredPath> search_stateless(Context& ctx, const TransducerHead& head, const Sequence& frames,
                                         const SearchedJoint& joint) {
  std::vector<kernels::PredictorLayer> layers;
  for (std::size_t i = 0; i < head.predictor().size(); ++i) {
    const std::optional<kernels::PredictorLayer> layer = head.predictor().layer(i).as_predictor_layer(ctx);
    if (!layer)
      fail(ErrorKind::unsupported, "the GPU's greedy search cannot run layer {} of this predictor", i);
    layers.push_back(*layer);
  }
  layers.push_back({static_cast<int>(head.predictor().output_width()), static_cast<int>(frames.width()), 1, 1,
                    head.predictor_projection().data()});

  const Index capacity = (frames.lengths.longest() * joint.most_labels_a_frame) + 1;
  const DeviceRecords<EmittedLabel> on_device(ctx, frames.batch(), capacity);
  launch_on_gpu(ctx,
                kernels::StatelessSearch{joint, head.embedding().data(), layers, head.output_weight().data(),
                                         head.output_bias().data(), capacity, on_device.data()});
  const std::vector<EmittedLabel> labels = on_device.download(ctx, frames.batch());
  std::vector<ScoredPath> results(frames.batch());
  for (Index row = 0; row < frames.batch(); ++row) {
    for (const EmittedLabel& label : std::span(labels).subspan(row * capacity, capacity)) {
      require_number(label.log_probability);
      if (label.symbol == joint.classes - 1) break;
      append_label(results[row], label, frames.lengths.host()[row]);
    }
  }
  return results;
}

// A TDT's round advances by at most its longest duration, so the host can queue many rounds that are sure to
// be needed before it waits.
std::vector<ScoredPath> search_plain_lstms(Context& ctx, const TransducerHead& head, const Sequence& frames,
                                           const SearchedJoint& joint,
                                           std::span<const kernels::PredictorLstm> layers) {
  constexpr Index fewest_rounds = 8;
  constexpr Index most_rounds = 256;
  RoundLog log(ctx, frames.lengths, most_rounds);
  Index queued = 0;
  const auto next_rounds = [&] {
    if (queued > 0) log.read(queued);
    const Index needed = divide_up(log.frames_left(), head.config().durations.back());
    return queued = needed == 0 ? 0 : std::clamp(needed, fewest_rounds, most_rounds);
  };
  launch_on_gpu(ctx, kernels::LstmSearch{joint, head.embedding().data(), layers,
                                         head.predictor_projection().data(), head.output_weight().data(),
                                         head.output_bias().data(), next_rounds, log.outcomes()});
  return log.results();
}

// Runs the predictor on one token for each row, and projects its output. A row whose token is -1 gives
// garbage.
Tensor step_predictor(Context& ctx, const TransducerHead& head, const Tensor& tokens, const Lengths& ones,
                      std::span<LayerState> states) {
  const Tensor& table = head.embedding();
  const Sequence embedded{Tensor::empty(ctx, {ones.batch(), 1, table.dim(1)}), ones};
  launch(ctx, kernels::GatherForward{ones.batch(), table.dim(1), tokens.data<std::int32_t>(), table.data(),
                                     embedded.values.data()});
  return head.project_predicted(ctx, head.predictor().forward(ctx, embedded, states)).values;
}

// The predictor steps for every row in every round, and only the rows that wrote a label keep its new state.
std::vector<ScoredPath> search_recurrent(Context& ctx, const TransducerHead& head, const Sequence& frames,
                                         const SearchedJoint& joint) {
  constexpr Index rounds_between_waits = 16;
  constexpr Index window = kernels::SearchRound::window;
  const Index batch = frames.batch();
  const auto for_each_row = [&](Index value) { return std::vector(batch, static_cast<std::int32_t>(value)); };
  const Tensor cursors = Tensor::zeros(ctx, {batch, 2}, DType::i32);
  const kernels::SearchRound round{joint, static_cast<kernels::SearchCursor*>(cursors.raw())};
  const Lengths ones(ctx, for_each_row(1));
  const Tensor tokens = Tensor::from_host(ctx, {batch}, for_each_row(round.joint.classes - 1));
  const Sequence hidden{Tensor::empty(ctx, {batch, window, frames.width()}),
                        Lengths(ctx, for_each_row(window))};
  RoundLog log(ctx, frames.lengths, rounds_between_waits);
  std::vector<LayerState> states(head.predictor().size());
  const Tensor predicted = step_predictor(ctx, head, tokens, ones, states);

  const auto update_where_emitted = [&](const Tensor& state, const Tensor& next) {
    launch_on_gpu(ctx, kernels::UpdateWhereEmitted{batch, state.elements() / batch,
                                                   tokens.data<std::int32_t>(), next.data(), state.data()});
  };
  const auto run_round = [&](RoundOutcome* outcomes) {
    launch_on_gpu(ctx, kernels::ComputeWindow{round, predicted.data(), hidden.values.data()});
    const Sequence logits = head.logits(ctx, hidden);
    launch_on_gpu(
        ctx, kernels::AdvanceCursors{round, logits.values.data(), tokens.data<std::int32_t>(), outcomes});
    std::vector<LayerState> next = states;
    update_where_emitted(predicted, step_predictor(ctx, head, tokens, ones, next));
    for (std::size_t layer = 0; layer < next.size(); ++layer) {
      for (std::size_t i = 0; i < next[layer].tensors.size(); ++i)
        update_where_emitted(states[layer].tensors[i], next[layer].tensors[i]);
    }
  };

  while (log.frames_left() > 0) {
    for (Index i = 0; i < rounds_between_waits; ++i) run_round(log.outcomes() + (i * batch));
    log.read(rounds_between_waits);
  }
  return log.results();
}

}  // namespace

std::vector<ScoredPath> greedy_transducer_on_gpu(Context& ctx, const TransducerHead& head,
                                                 const Sequence& frames) {
  const TransducerConfig& config = head.config();
  const bool is_tdt = !config.durations.empty();
  const std::vector<std::int32_t> steps(config.durations.begin(), config.durations.end());
  const Tensor durations = is_tdt ? Tensor::from_host(ctx, {std::ssize(steps)}, steps) : Tensor();
  const SearchedJoint joint{.frames = kernels::frames_of(frames),
                            .width = frames.width(),
                            .classes = head.classes(),
                            .outputs = head.outputs(),
                            .most_labels_a_frame = is_tdt ? most_tdt_labels_a_frame : most_labels_a_frame,
                            .function = config.activation,
                            .encoded = frames.values.data(),
                            .durations = is_tdt ? durations.data<std::int32_t>() : nullptr};
  if (!config.is_recurrent()) return search_stateless(ctx, head, frames, joint);
  // An RNN-T's many blanks are cheaper to skip a window at a time.
  const std::vector<kernels::PredictorLstm> lstms = head.plain_lstms();
  return is_tdt && !lstms.empty() ? search_plain_lstms(ctx, head, frames, joint, lstms)
                                  : search_recurrent(ctx, head, frames, joint);
}

}  // namespace asr
