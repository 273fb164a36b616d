#include "asr/models/heads/transducer.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "asr/layers/gather.h"
#include "asr/layers/pointwise.h"
#include "asr/models/layers/lstm.h"
#include "layer_types.h"

namespace asr {
namespace {

constexpr std::string_view embedding_name = "predictor.embedding";

template <class Settings, class Config>
void transducer_fields(Settings& settings, Config& config) {
  using Joint = TransducerConfig::Joint;
  settings.field("embedding", config.embedding, layer_widths);
  settings.field("embedding_dropout", config.embedding_dropout, dropout_rates);
  settings.choice("joint", config.joint, {{"concatenate", Joint::concatenate}, {"add", Joint::add}});
  settings.field("joint_width", config.joint_width, layer_widths);
  settings.choice("activation", config.activation,
                  {{"tanh", kernels::Activation::tanh}, {"relu", kernels::Activation::relu}});
}

constexpr Range duration_range{0, 64};

std::vector<Index> read_durations(SettingsReader& table) {
  constexpr std::size_t most_durations = 16;
  std::vector<double> numbers;
  table.field("durations", numbers, duration_range);
  std::vector<Index> durations(numbers.begin(), numbers.end());
  const auto are_equal = [](double number, Index whole) { return number == static_cast<double>(whole); };
  if (!std::ranges::equal(numbers, durations, are_equal) ||
      std::ranges::adjacent_find(durations, std::greater_equal()) != durations.end())
    table.reject("durations", "durations must be whole numbers in increasing order; try [0, 1, 2, 3, 4]");
  if (durations.size() > most_durations)
    table.reject("durations", fmt::format("there can be at most {} durations", most_durations));
  if (!durations.empty() && !std::ranges::binary_search(durations, 1))
    table.reject("durations", "without a duration of 1, some recordings have no alignment; add it");
  return durations;
}

}  // namespace

Index TransducerConfig::context() const {
  Index labels = 1;
  for (const auto& layer : predictor) labels += layer->time_window().kernel - 1;
  return labels;
}

bool TransducerConfig::is_recurrent() const {
  return std::ranges::any_of(predictor, &LayerConfig::is_recurrent);
}

void TransducerConfig::read(SettingsReader& table, Index encoder_width) {
  transducer_fields(table, *this);
  durations = read_durations(table);
  std::vector<SettingsReader> layers = table.tables("predictor");
  table.finish();
  const auto check = [&](const SettingsReader& layer_table, const LayerConfig& layer) {
    layer.validate_as_predictor(layer_table);
    if (context() > 1 && is_recurrent())
      layer_table.reject("type",
                         "a predictor is recurrent or stateless; keep either its LSTMs or its convolutions");
  };
  const FrameShape predicted = read_layers(layers, {1, embedding}, predictor, check);
  if (joint == Joint::add && predicted.width() != encoder_width) {
    table.reject(
        "joint",
        fmt::format(
            "cannot add the encoder's {} outputs to the predictor's {}; make them equal, or concatenate",
            encoder_width, predicted.width()));
  }
}

void TransducerConfig::write(SettingsWriter& writer) const {
  writer.heading("[transducer]");
  transducer_fields(writer, *this);
  if (!durations.empty())
    writer.field("durations", std::vector<double>(durations.begin(), durations.end()), duration_range);
  write_layers(writer, "[[transducer.predictor]]", predictor);
}

bool TransducerConfig::has_row_per_class(std::string_view parameter) const {
  return HeadConfig::has_row_per_class(parameter) || parameter == embedding_name;
}

std::unique_ptr<Head> TransducerConfig::build(Parameters& parameters, Index encoder_width,
                                              Index classes) const {
  return std::make_unique<TransducerHead>(parameters, *this, encoder_width, classes);
}

TransducerHead::TransducerHead(Parameters& parameters, TransducerConfig config, Index encoder_width,
                               Index classes)
    : config_(std::move(config)),
      parameters_(&parameters),
      embedding_(&parameters.add(std::string(embedding_name), {classes, config_.embedding}, {.spread = 1})),
      predictor_(parameters, "predictor", config_.predictor, {1, config_.embedding}) {
  const Index width = config_.joint_width;
  const Index predictor_width = predictor_.output_width();
  const bool additive = config_.joint == TransducerConfig::Joint::add;
  const Initializer of_inputs = Initializer::for_fan_in(encoder_width + predictor_width);
  encoded_weight_ = &WeightAccess::add_quantizable(parameters, additive ? "joint.weight" : "joint.encoder",
                                                   {width, encoder_width}, of_inputs);
  predicted_weight_ = additive ? encoded_weight_
                               : &WeightAccess::add_quantizable(parameters, "joint.predictor",
                                                                {width, predictor_width}, of_inputs);
  joint_bias_ = &parameters.add("joint.bias", {width}, of_inputs);
  const Index rows = classes + std::ssize(config_.durations);
  output_weight_ = &WeightAccess::add_quantizable(parameters, "output.weight", {rows, width},
                                                  Initializer::for_fan_in(width));
  output_bias_ = &parameters.add("output.bias", {rows}, Initializer::for_fan_in(width));
}

std::vector<kernels::PredictorLstm> TransducerHead::plain_lstms() const {
  std::vector<kernels::PredictorLstm> lstms;
  for (const auto& layer : config_.predictor) {
    const auto* lstm = dynamic_cast<const LstmConfig*>(layer.get());
    if (lstm == nullptr || lstm->projection > 0 || lstm->epilogue.norm || lstm->epilogue.residual ||
        lstm->epilogue.activation != kernels::Activation::none)
      return {};
    const auto weight = [&](std::string_view part) {
      const std::string name = fmt::format("predictor.{}.{}", lstms.size(), part);
      return std::ranges::find(*parameters_, name, &Parameter::name)->value.data();
    };
    lstms.push_back({lstms.empty() ? config_.embedding : lstms.back().hidden, lstm->hidden, weight("input"),
                     weight("recurrent"), weight("bias")});
  }
  return lstms;
}

Sequence TransducerHead::run_predictor(Context& ctx, std::span<const TokenIds> tokens,
                                       std::span<LayerState> states) const {
  const Sequence embedded = embed(ctx, embedding(), tokens);
  return predictor_.forward(
      ctx, dropout(ctx, embedded, static_cast<float>(config_.embedding_dropout), embedding_name), states);
}

Sequence TransducerHead::predict(Context& ctx, std::span<const TokenIds> labels) const {
  std::vector<TokenIds> tokens(labels.begin(), labels.end());
  for (TokenIds& row : tokens) row.insert(row.begin(), static_cast<std::int32_t>(classes() - 1));
  return run_predictor(ctx, tokens, {});
}

Sequence TransducerHead::project(Context& ctx, const Sequence& encoded) const {
  return linear_in_f32(ctx, encoded, *encoded_weight_, joint_bias_->value);
}

Sequence TransducerHead::project_predicted(Context& ctx, const Sequence& predicted) const {
  return linear_in_f32(ctx, predicted, *predicted_weight_);
}

Sequence TransducerHead::logits(Context& ctx, const Sequence& hidden) const {
  return linear_in_f32(ctx, hidden, *output_weight_, output_bias());
}

}  // namespace asr
