#include "gpu_search.h"

#include <algorithm>

#include "asr/core/check.h"
#include "asr/decoder/ctc_search.h"
#include "asr/kernels/gather.h"
#include "asr/kernels/greedy.h"
#include "asr/layers/fused.h"

namespace asr {
namespace {

using kernels::Choice;

Tensor room_for_choices(Context& ctx, Index rows, Index columns) {
  return Tensor::empty(ctx, {rows, columns, sizeof(Choice) / sizeof(std::int32_t)}, DType::i32);
}

Choice* choices_in(const Tensor& tensor) { return static_cast<Choice*>(tensor.raw()); }

std::vector<Choice> download_choices(Context& ctx, const Tensor& tensor) {
  std::vector<Choice> choices(tensor.bytes() / sizeof(Choice));
  tensor.download(ctx, choices.data(), tensor.bytes());
  return choices;
}

void append_label(ScoredPath& result, const Choice& choice) {
  result.path.push_back({choice.symbol, choice.frame, choice.frame + 1, choice.log_probability});
}

kernels::SearchedJoint joint_of(const Transducer& model, const Sequence& frames) {
  const bool tanh = model.spec().activation == TransducerSpec::Activation::tanh;
  return {kernels::frames_of(frames),
          frames.width(),
          model.output_bias().elements(),
          most_labels_a_frame,
          tanh ? kernels::Activation::tanh : kernels::Activation::relu,
          frames.values.data()};
}

}  // namespace

std::vector<ScoredPath> search_ctc_on_gpu(Context& ctx, const Sequence& logits) {
  const Tensor on_device = room_for_choices(ctx, logits.batch(), logits.time());
  launch_on_gpu(ctx, kernels::ChooseClasses{kernels::frames_of(logits), logits.width(), logits.values.data(),
                                            choices_in(on_device)});
  const std::vector<Choice> choices = download_choices(ctx, on_device);
  std::vector<ScoredPath> results(logits.batch());
  for (Index row = 0; row < logits.batch(); ++row) {
    for (const Choice& choice : std::span(choices).subspan(row * logits.time(), logits.lengths.host()[row]))
      extend_ctc_path(results[row], choice.frame, choice.symbol, choice.log_probability, logits.width() - 1);
  }
  return results;
}

TransducerGpuSearch::TransducerGpuSearch(Context& ctx, const Transducer& model, const Sequence& encoded)
    : ctx_(ctx), model_(model), frames_(model.project_encoded(ctx, encoded)) {}

std::vector<ScoredPath> TransducerGpuSearch::run() const {
  const bool recurrent =
      std::ranges::count(model_.spec_.predictor, LayerSpec::Type::lstm, &LayerSpec::type) > 0;
  return recurrent ? run_recurrent() : run_stateless();
}

std::vector<ScoredPath> TransducerGpuSearch::run_stateless() const {
  const auto parameter = [&](std::size_t layer, const char* suffix, bool exists = true) -> const float* {
    if (!exists) return nullptr;
    const std::string name = "predictor." + std::to_string(layer) + suffix;
    const auto found = std::ranges::find(*model_.parameters_, name, &Parameter::name);
    require(found != model_.parameters_->end(), "the predictor has no parameter {}", name);
    return found->value.data();
  };
  std::vector<kernels::PredictorLayer> layers;
  auto inputs = static_cast<int>(model_.spec_.embedding);
  for (const LayerSpec& spec : model_.spec_.predictor) {
    const std::size_t i = layers.size();
    layers.push_back(
        {inputs, static_cast<int>(spec.size), static_cast<int>(spec.kernel), static_cast<int>(spec.groups),
         parameter(i, ".weight"), parameter(i, ".bias", spec.bias), parameter(i, ".norm.scale", spec.norm),
         parameter(i, ".norm.shift", spec.norm), static_cast<float>(spec.norm_epsilon),
         static_cast<float>(spec.ceiling), spec.activation, spec.norm_after_activation, spec.residual});
    inputs = layers.back().outputs;
  }
  layers.push_back(
      {inputs, static_cast<int>(frames_.width()), 1, 1, model_.predicted_weight_->values().data()});

  const kernels::SearchedJoint joint = joint_of(model_, frames_);
  const Index capacity = (frames_.lengths.longest() * most_labels_a_frame) + 1;
  const Tensor on_device = room_for_choices(ctx_, frames_.batch(), capacity);
  launch_on_gpu(ctx_, kernels::StatelessSearch{joint, model_.embedding_->value.data(), layers,
                                               model_.output_weight().data(), model_.output_bias().data(),
                                               capacity, choices_in(on_device)});
  const std::vector<Choice> labels = download_choices(ctx_, on_device);
  std::vector<ScoredPath> results(frames_.batch());
  for (Index row = 0; row < frames_.batch(); ++row) {
    for (const Choice& choice : std::span(labels).subspan(row * capacity, capacity)) {
      require_number(choice.log_probability);
      if (choice.symbol == joint.classes - 1) break;
      append_label(results[row], choice);
    }
  }
  return results;
}

Tensor TransducerGpuSearch::predict(const Tensor& tokens, const Lengths& ones,
                                    std::span<LstmState> carried) const {
  const Tensor& table = model_.embedding_->value;
  const Sequence embedded{Tensor::empty(ctx_, {ones.batch(), 1, table.dim(1)}), ones};
  launch(ctx_, kernels::GatherForward{ones.batch(), table.dim(1), tokens.data<std::int32_t>(), table.data(),
                                      embedded.values.data()});
  return model_.project_predicted(ctx_, model_.predictor_.forward(ctx_, embedded, carried)).values;
}

// The predictor steps for every row in every round, and only the rows that wrote a label keep its new state.
std::vector<ScoredPath> TransducerGpuSearch::run_recurrent() const {
  constexpr Index rounds_between_waits = 16;
  constexpr Index window = kernels::SearchRound::window;
  const Index batch = frames_.batch();
  const auto for_each_row = [&](Index value) { return std::vector(batch, static_cast<std::int32_t>(value)); };
  const Tensor cursors = Tensor::zeros(ctx_, {batch, 2}, DType::i32);
  const kernels::SearchRound round{joint_of(model_, frames_),
                                   static_cast<kernels::SearchCursor*>(cursors.raw())};
  const Lengths ones(ctx_, for_each_row(1));
  const Tensor tokens = Tensor::from_host(ctx_, {batch}, for_each_row(round.joint.classes - 1));
  const Sequence hidden{Tensor::empty(ctx_, {batch, window, frames_.width()}),
                        Lengths(ctx_, for_each_row(window))};
  const Tensor log = room_for_choices(ctx_, rounds_between_waits, batch);
  std::vector<LstmState> carried(model_.spec_.predictor.size());
  const Tensor predicted = predict(tokens, ones, carried);

  const auto update_where_emitted = [&](const Tensor& state, const Tensor& next) {
    if (!state.defined()) return;
    launch_on_gpu(ctx_, kernels::UpdateWhereEmitted{batch, state.elements() / batch,
                                                    tokens.data<std::int32_t>(), next.data(), state.data()});
  };
  const auto play_round = [&](Choice* choices) {
    launch_on_gpu(ctx_, kernels::ComputeWindow{round, predicted.data(), hidden.values.data()});
    const Sequence logits = linear_in_f32(ctx_, hidden, *model_.output_weight_, model_.output_bias());
    launch_on_gpu(ctx_,
                  kernels::AdvanceCursors{round, logits.values.data(), tokens.data<std::int32_t>(), choices});
    std::vector<LstmState> next = carried;
    update_where_emitted(predicted, predict(tokens, ones, next));
    for (std::size_t layer = 0; layer < next.size(); ++layer) {
      update_where_emitted(carried[layer].hidden, next[layer].hidden);
      update_where_emitted(carried[layer].cell, next[layer].cell);
    }
  };

  std::vector<ScoredPath> results(batch);
  std::vector<std::int32_t> reached(batch);
  while (!std::ranges::equal(reached, frames_.lengths.host())) {
    for (Index i = 0; i < rounds_between_waits; ++i) play_round(choices_in(log) + (i * batch));
    const std::vector<Choice> choices = download_choices(ctx_, log);
    for (Index i = 0; i < std::ssize(choices); ++i) {
      require_number(choices[i].log_probability);
      if (choices[i].symbol >= 0) append_label(results[i % batch], choices[i]);
      reached[i % batch] = choices[i].frame;
    }
  }
  return results;
}

}  // namespace asr
