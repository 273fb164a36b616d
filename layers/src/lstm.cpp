#include "asr/layers/lstm.h"

#include "asr/core/check.h"
#include "asr/core/tape.h"
#include "asr/kernels/lstm.h"
#include "operands.h"

namespace asr {
namespace {

kernels::LstmShape shape_of(const Sequence& x, const LstmWeights& weights) {
  return {.frames = kernels::frames_of(x),
          .inputs = x.width(),
          .hidden = weights.recurrent.dim(1) / 4,
          .projection = weights.projection.defined() ? weights.recurrent.dim(2) : 0,
          .directions = weights.recurrent.dim(0)};
}

void require_fit(const Context& ctx, const Sequence& x, const LstmWeights& weights,
                 const LstmState& initial) {
  require_sequence(ctx, "lstm", x);
  const Shape& recurrent = weights.recurrent.shape();
  require(recurrent.rank() == 3 && recurrent.elements() > 0 && recurrent[0] <= 2,
          "lstm: the recurrent weight must be [1 or 2, 4 * hidden, outputs], not {}", recurrent);
  const kernels::LstmShape shape = shape_of(x, weights);
  const Index directions = shape.directions;
  const Index gates = 4 * shape.hidden;
  require_quantizable(ctx, "lstm", "the recurrent weight", weights.recurrent,
                      {directions, gates, shape.outputs()});
  require_quantizable(ctx, "lstm", "the input weight", weights.input, {directions, gates, shape.inputs});
  require_tensor(ctx, "lstm", "the bias", weights.bias, {directions, gates});
  if (weights.projection.defined()) {
    require(shape.projection < shape.hidden,
            "lstm: a projection to {} must be narrower than the {} hidden units", shape.projection,
            shape.hidden);
    require_tensor(ctx, "lstm", "the projection", weights.projection,
                   {directions, shape.projection, shape.hidden});
  }
  if (initial.hidden.defined()) {
    require_tensor(ctx, "lstm", "the hidden state", initial.hidden, {directions, x.batch(), shape.outputs()});
  }
  if (initial.cell.defined()) {
    require_tensor(ctx, "lstm", "the cell state", initial.cell, {directions, x.batch(), shape.hidden});
  }
}

const float* unless_int8(const Tensor& weight) {
  return weight.dtype() == DType::int8 ? nullptr : weight.data();
}

kernels::InputView if_int8(const Tensor& weight) {
  return weight.dtype() == DType::int8 ? weight : kernels::InputView();
}

kernels::LstmWeights<const float> values_of(const LstmWeights& weights) {
  return {unless_int8(weights.input), unless_int8(weights.recurrent), weights.bias.data(),
          weights.projection.data()};
}

kernels::LstmWeights<float> gradients_of(Context& ctx, const LstmWeights& weights) {
  return {weights.input.gradient().data(ctx), weights.recurrent.gradient().data(ctx),
          weights.bias.gradient().data(ctx), weights.projection.gradient().data(ctx)};
}

LstmResult run_lstm(Context& ctx, const Sequence& x, const LstmWeights& weights, const LstmState& initial,
                    kernels::PreparedForms* prepared) {
  require_fit(ctx, x, weights, initial);
  const kernels::LstmShape shape = shape_of(x, weights);
  Tensor y = Tensor::empty(ctx, {x.batch(), x.time(), shape.directions * shape.outputs()});
  LstmState last{Tensor::empty(ctx, {shape.directions, x.batch(), shape.outputs()}),
                 Tensor::empty(ctx, {shape.directions, x.batch(), shape.hidden})};
  Tape* tape = Tape::recording(ctx, {x.values, weights.input, weights.recurrent, weights.bias,
                                     weights.projection, initial.hidden, initial.cell});
  kernels::LstmReserve reserve;
  launch(ctx, kernels::LstmForward{.shape = shape,
                                   .x = x.values.data(),
                                   .weights = values_of(weights),
                                   .initial = {initial.hidden.data(), initial.cell.data()},
                                   .y = y.data(),
                                   .last = {last.hidden.data(), last.cell.data()},
                                   .reserve = tape != nullptr ? &reserve : nullptr,
                                   .prepared = prepared,
                                   .int8_input = if_int8(weights.input),
                                   .int8_recurrent = if_int8(weights.recurrent)});

  if (tape != nullptr) {
    const Gradient dy = y.track();
    const Gradient dhidden = last.hidden.track();
    const Gradient dcell = last.cell.track();
    tape->record({dy, dhidden, dcell}, [=, &ctx] {
      launch(ctx, kernels::LstmBackward{
                      .shape = shape_of(x, weights),
                      .x = x.values.data(),
                      .weights = values_of(weights),
                      .initial = {initial.hidden.data(), initial.cell.data()},
                      .y = y.data(),
                      .reserve = &reserve,
                      .dy = dy.data(ctx),
                      .dlast = {dhidden.data(ctx), dcell.data(ctx)},
                      .dx = gradient_output(ctx, x.values.gradient()),
                      .dweights = gradients_of(ctx, weights),
                      .dinitial = {initial.hidden.gradient().data(ctx), initial.cell.gradient().data(ctx)}});
    });
  }
  return {{y, x.lengths}, last};
}

}  // namespace

LstmResult lstm(Context& ctx, const Sequence& x, const LstmWeights& weights, const LstmState& initial) {
  return run_lstm(ctx, x, weights, initial, nullptr);
}

Lstm::Lstm(Parameters& parameters, const std::string& name, Index inputs, const LstmOptions& options) {
  const Index directions = options.bidirectional ? 2 : 1;
  const Index gates = 4 * options.hidden;
  const Index outputs = options.projection > 0 ? options.projection : options.hidden;
  // TensorFlow initialises the input and recurrent weights as one matrix.
  const Initializer initializer = parameters.initialization() == Initialization::glorot
                                      ? parameters.for_weights(inputs + outputs, gates)
                                      : Initializer::for_fan_in(options.hidden);
  input_ =
      &WeightAccess::add_quantizable(parameters, name + ".input", {directions, gates, inputs}, initializer);
  recurrent_ = &WeightAccess::add_quantizable(parameters, name + ".recurrent", {directions, gates, outputs},
                                              initializer);
  const auto of_forget_gate = [&](Index element) {
    return element % gates / options.hidden == 1 ? options.forget_bias : 0;
  };
  bias_ = &WeightAccess::add(parameters, name + ".bias", {directions, gates},
                             {0, parameters.for_biases(options.hidden).spread, of_forget_gate});
  if (options.projection > 0) {
    projection_ = &WeightAccess::add(parameters, name + ".projection", {directions, outputs, options.hidden},
                                     initializer);
  }
}

LstmResult Lstm::operator()(Context& ctx, const Sequence& x, const LstmState& initial) const {
  // cuDNN packs all four weights into one buffer. It is cached with a trainable weight, if there is one, so
  // that each optimiser step invalidates it.
  const Weight* keeper = input_;
  for (const Weight* weight : {recurrent_, bias_, projection_}) {
    if (weight != nullptr && weight->values().gradient()) keeper = weight;
  }
  const Tensor projection = projection_ != nullptr ? projection_->values() : Tensor();
  return run_lstm(ctx, x, {input_->values(), recurrent_->values(), bias_->values(), projection}, initial,
                  keeper->prepared());
}

}  // namespace asr
