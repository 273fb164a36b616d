#include "asr/models/transducer.h"

#include <algorithm>

#include "asr/layers/gather.h"
#include "asr/layers/pointwise.h"

namespace asr {

Transducer::Transducer(Parameters& parameters, const TransducerSpec& spec, Index encoder_width, Index classes)
    : parameters_(&parameters),
      spec_(spec),
      classes_(classes),
      embedding_(&parameters.add(std::string(embedding_name), {classes, spec.embedding}, {.spread = 1})),
      predictor_(parameters, "predictor", spec.predictor, {1, spec.embedding}) {
  const Index width = spec.joint_width;
  const bool additive = spec.joint == TransducerSpec::Joint::add;
  const Initializer of_inputs = Initializer::for_fan_in(encoder_width + predictor_width());
  encoded_weight_ = &WeightAccess::add(parameters, additive ? "joint.weight" : "joint.encoder",
                                       {width, encoder_width}, of_inputs);
  predicted_weight_ =
      additive ? encoded_weight_
               : &WeightAccess::add(parameters, "joint.predictor", {width, predictor_width()}, of_inputs);
  joint_bias_ = &parameters.add("joint.bias", {width}, of_inputs);
  output_weight_ =
      &WeightAccess::add(parameters, "output.weight", {classes, width}, Initializer::for_fan_in(width));
  output_bias_ = &parameters.add("output.bias", {classes}, Initializer::for_fan_in(width));
}

Sequence Transducer::run_predictor(Context& ctx, std::span<const Tokens> tokens,
                                   std::span<LstmState> carried) const {
  const Sequence embedded = embed(ctx, embedding_->value, tokens);
  return predictor_.forward(
      ctx, dropout(ctx, embedded, static_cast<float>(spec_.embedding_dropout), embedding_name), carried);
}

Sequence Transducer::predict(Context& ctx, std::span<const Tokens> labels) const {
  std::vector<Tokens> tokens(labels.begin(), labels.end());
  for (Tokens& row : tokens) row.insert(row.begin(), static_cast<std::int32_t>(classes_ - 1));
  return run_predictor(ctx, tokens, {});
}

Sequence Transducer::project_encoded(Context& ctx, const Sequence& encoded) const {
  return linear_in_f32(ctx, encoded, *encoded_weight_, joint_bias_->value);
}

Sequence Transducer::project_predicted(Context& ctx, const Sequence& predicted) const {
  return linear_in_f32(ctx, predicted, *predicted_weight_);
}

// States live on the host, where a search can keep and drop them one by one.
class Transducer::Scorer final : public TransducerScorer {
 public:
  Scorer(Context& ctx, const Transducer& model, const Sequence& encoded)
      : ctx_(ctx),
        model_(model),
        time_(encoded.time()),
        frames_(model.project_encoded(ctx, encoded).values.reshape({encoded.batch() * time_, width_})) {}

  Index classes() const override { return model_.classes_; }

  State start() override {
    const Step first{std::make_shared<Prediction>(), static_cast<std::int32_t>(classes() - 1)};
    return extend({&first, 1})[0];
  }

  std::vector<State> extend(std::span<const Step> steps) override {
    std::vector<Tokens> inputs;
    for (const Step& step : steps) {
      Tokens& recent = inputs.emplace_back(inside(step.state).recent);
      recent.push_back(step.label);
      if (std::ssize(recent) > model_.spec_.context()) recent.erase(recent.begin());
    }
    std::vector<LstmState> carried = upload_states(steps);
    const Sequence outputs = model_.run_predictor(ctx_, inputs, carried);
    std::vector<std::int32_t> last_rows(steps.size());
    for (Index i = 0; i < outputs.batch(); ++i)
      last_rows[i] = static_cast<std::int32_t>((i * outputs.time()) + std::ssize(inputs[i]) - 1);
    const Tensor last = gather_rows(
        ctx_, outputs.values.reshape({outputs.batch() * outputs.time(), outputs.width()}), last_rows);

    const std::vector<Row> projected =
        download_rows(model_.project_predicted(ctx_, as_sequence(last)).values, steps.size());
    std::vector<std::vector<Row>> parts(steps.size());
    for (const LstmState& layer : carried) {
      for (const Tensor& part : {layer.hidden, layer.cell}) {
        std::vector<Row> rows = download_rows(part, steps.size());
        for (std::size_t i = 0; i < steps.size(); ++i) parts[i].push_back(std::move(rows[i]));
      }
    }
    std::vector<State> states(steps.size());
    for (std::size_t i = 0; i < steps.size(); ++i)
      states[i] = std::make_shared<Prediction>(Prediction{inputs[i], std::move(parts[i]), projected[i]});
    return states;
  }

  std::vector<float> logits(std::span<const Query> queries) override {
    std::vector<std::int32_t> rows;
    Row projected;
    for (const Query& query : queries) {
      rows.push_back(static_cast<std::int32_t>((query.utterance * time_) + query.frame));
      std::ranges::copy(inside(query.state).projected, std::back_inserter(projected));
    }
    const Sequence heard = as_sequence(gather_rows(ctx_, frames_, rows));
    const Sequence sums =
        add(ctx_, heard, {Tensor::from_host(ctx_, heard.values.shape(), projected), heard.lengths});
    const Sequence hidden =
        model_.spec_.activation == TransducerSpec::Activation::tanh ? tanh(ctx_, sums) : relu(ctx_, sums);
    return linear_in_f32(ctx_, hidden, *model_.output_weight_, model_.output_bias()).values.to_host(ctx_);
  }

 private:
  using Row = std::vector<float>;

  struct Prediction {
    Tokens recent;  // as many as the predictor's convolutions see
    std::vector<Row>
        carried;  // each layer's hidden and cell state; empty for a layer without, and none at the start
    Row projected;
  };

  static const Prediction& inside(const State& state) { return *static_cast<const Prediction*>(state.get()); }

  Sequence as_sequence(const Tensor& rows) const {
    return {rows.reshape({1, rows.dim(0), rows.dim(1)}),
            Lengths(ctx_, {static_cast<std::int32_t>(rows.dim(0))})};
  }

  std::vector<Row> download_rows(const Tensor& tensor, std::size_t count) const {
    const Row all = tensor.defined() ? tensor.to_host(ctx_) : Row();
    const auto width = static_cast<Index>(all.size() / count);
    std::vector<Row> rows;
    for (auto first = all.begin(); rows.size() < count; first += width)
      rows.emplace_back(first, first + width);
    return rows;
  }

  std::vector<LstmState> upload_states(std::span<const Step> steps) const {
    std::vector<LstmState> layers(model_.spec_.predictor.size());
    for (std::size_t part = 0; part < inside(steps[0].state).carried.size(); ++part) {
      Row all;
      for (const Step& step : steps)
        std::ranges::copy(inside(step.state).carried[part], std::back_inserter(all));
      if (all.empty()) continue;
      LstmState& layer = layers[part / 2];
      (part % 2 == 0 ? layer.hidden : layer.cell) =
          Tensor::from_host(ctx_, {1, std::ssize(steps), std::ssize(all) / std::ssize(steps)}, all);
    }
    return layers;
  }

  Context& ctx_;
  const Transducer& model_;
  Index width_ = model_.spec_.joint_width;
  Index time_;
  Tensor frames_;  // [batch * time, width]
};

std::unique_ptr<TransducerScorer> Transducer::scorer(Context& ctx, const Sequence& encoded) const {
  return std::make_unique<Scorer>(ctx, *this, encoded);
}

}  // namespace asr
