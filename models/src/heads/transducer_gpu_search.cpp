#include "heads/transducer_gpu_search.h"

#include <algorithm>

#include "asr/core/check.h"
#include "asr/kernels/gather.h"
#include "heads/choices.h"

namespace asr {
namespace {

using kernels::Choice;

void append_label(ScoredPath& result, const Choice& choice) {
  result.path.push_back({choice.symbol, choice.frame, choice.frame + 1, choice.log_probability});
}

kernels::SearchedJoint joint_of(const TransducerHead& head, const Sequence& frames) {
  return {kernels::frames_of(frames), frames.width(),           head.classes(),
          most_labels_a_frame,        head.config().activation, frames.values.data()};
}

// One kernel runs the whole search, predictor included.
std::vector<ScoredPath> search_stateless(Context& ctx, const TransducerHead& head, const Sequence& frames) {
  std::vector<kernels::PredictorLayer> layers;
  for (std::size_t i = 0; i < head.predictor().size(); ++i) {
    const std::optional<kernels::PredictorLayer> layer = head.predictor().layer(i).as_predictor_layer(ctx);
    if (!layer)
      fail(ErrorKind::unsupported, "the GPU's greedy search cannot run layer {} of this predictor", i);
    layers.push_back(*layer);
  }
  layers.push_back({static_cast<int>(head.predictor().output_width()), static_cast<int>(frames.width()), 1, 1,
                    head.predictor_projection().data()});

  const kernels::SearchedJoint joint = joint_of(head, frames);
  const Index capacity = (frames.lengths.longest() * most_labels_a_frame) + 1;
  const Tensor on_device = allocate_choices(ctx, frames.batch(), capacity);
  launch_on_gpu(ctx,
                kernels::StatelessSearch{joint, head.embedding().data(), layers, head.output_weight().data(),
                                         head.output_bias().data(), capacity, choices_in(on_device)});
  const std::vector<Choice> labels = download_choices(ctx, on_device);
  std::vector<ScoredPath> results(frames.batch());
  for (Index row = 0; row < frames.batch(); ++row) {
    for (const Choice& choice : std::span(labels).subspan(row * capacity, capacity)) {
      require_number(choice.log_probability);
      if (choice.symbol == joint.classes - 1) break;
      append_label(results[row], choice);
    }
  }
  return results;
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
std::vector<ScoredPath> search_recurrent(Context& ctx, const TransducerHead& head, const Sequence& frames) {
  constexpr Index rounds_between_waits = 16;
  constexpr Index window = kernels::SearchRound::window;
  const Index batch = frames.batch();
  const auto for_each_row = [&](Index value) { return std::vector(batch, static_cast<std::int32_t>(value)); };
  const Tensor cursors = Tensor::zeros(ctx, {batch, 2}, DType::i32);
  const kernels::SearchRound round{joint_of(head, frames),
                                   static_cast<kernels::SearchCursor*>(cursors.raw())};
  const Lengths ones(ctx, for_each_row(1));
  const Tensor tokens = Tensor::from_host(ctx, {batch}, for_each_row(round.joint.classes - 1));
  const Sequence hidden{Tensor::empty(ctx, {batch, window, frames.width()}),
                        Lengths(ctx, for_each_row(window))};
  const Tensor log = allocate_choices(ctx, rounds_between_waits, batch);
  std::vector<LayerState> states(head.predictor().size());
  const Tensor predicted = step_predictor(ctx, head, tokens, ones, states);

  const auto update_where_emitted = [&](const Tensor& state, const Tensor& next) {
    launch_on_gpu(ctx, kernels::UpdateWhereEmitted{batch, state.elements() / batch,
                                                   tokens.data<std::int32_t>(), next.data(), state.data()});
  };
  const auto run_round = [&](Choice* choices) {
    launch_on_gpu(ctx, kernels::ComputeWindow{round, predicted.data(), hidden.values.data()});
    const Sequence logits = head.logits(ctx, hidden);
    launch_on_gpu(ctx,
                  kernels::AdvanceCursors{round, logits.values.data(), tokens.data<std::int32_t>(), choices});
    std::vector<LayerState> next = states;
    update_where_emitted(predicted, step_predictor(ctx, head, tokens, ones, next));
    for (std::size_t layer = 0; layer < next.size(); ++layer) {
      for (std::size_t i = 0; i < next[layer].tensors.size(); ++i)
        update_where_emitted(states[layer].tensors[i], next[layer].tensors[i]);
    }
  };

  std::vector<ScoredPath> results(batch);
  std::vector<std::int32_t> reached(batch);
  while (!std::ranges::equal(reached, frames.lengths.host())) {
    for (Index i = 0; i < rounds_between_waits; ++i) run_round(choices_in(log) + (i * batch));
    const std::vector<Choice> choices = download_choices(ctx, log);
    for (Index i = 0; i < std::ssize(choices); ++i) {
      require_number(choices[i].log_probability);
      if (choices[i].symbol >= 0) append_label(results[i % batch], choices[i]);
      reached[i % batch] = choices[i].frame;
    }
  }
  return results;
}

}  // namespace

std::vector<ScoredPath> greedy_transducer_on_gpu(Context& ctx, const TransducerHead& head,
                                                 const Sequence& frames) {
  return head.config().is_recurrent() ? search_recurrent(ctx, head, frames)
                                      : search_stateless(ctx, head, frames);
}

}  // namespace asr
