#include "asr/models/model.h"

#include <algorithm>

#include "asr/core/pool.h"
#include "asr/kernels/int8.h"
#include "asr/kernels/widen.h"
#include "asr/models/lora.h"

namespace asr {

Model::Model(Context& ctx, ModelDescription description, std::uint64_t seed, Parameters::Source source)
    : description_(std::move(description)),
      front_end_(description_.architecture.features),
      output_frame_seconds_(architecture().output_frame_seconds()),
      parameters_(ctx, seed, std::move(source), description_.architecture.initialization),
      encoder_(parameters_, "layers", architecture().layers, architecture().input()),
      head_(architecture().head->build(parameters_, encoder_width(), description_.vocabulary.classes())) {}

Model::Model(Context& ctx, const StoredModel& stored)
    : Model(ctx, stored.description, 0, [file = stored.file](const std::string& name, const Shape& shape) {
        return file.as_stored(name, shape);
      }) {}

void Model::keep_prepared_weights(Context& ctx, WeightAccess::Users users) const {
  // bf16 copies add half to the memory of the weights, which a small GPU needs for its batches.
  const bool keeps_all =
      ctx.device() != Device::cpu() && 4 * sizeof(float) * parameters_.elements() <= memory_capacity(ctx);
  WeightAccess::keep_prepared(parameters_, users, [&](const std::string& name) {
    const bool is_in_head = !name.starts_with("layers.") && !name.starts_with(training_prefix);
    return keeps_all || (is_in_head && architecture().head->is_autoregressive());
  });
}

std::vector<Parameter> Model::own_parameters() const {
  std::vector<Parameter> own(parameters_.begin(), parameters_.end());
  std::erase_if(own, [&](const Parameter& parameter) { return of_base_.contains(parameter.name); });
  return own;
}

Index Model::output_frames(Index samples) const {
  return description_.architecture.output_frames(front_end_.frames(samples));
}

Sequence Model::encode(Context& ctx, std::span<const std::vector<float>> features,
                       const ForwardOptions& options) const {
  return encode(ctx, Sequence::from_host(ctx, features, front_end_.options().width()), options);
}

std::vector<ScoredPath> Model::search_greedily(Context& ctx, const Sequence& encoded,
                                               const SearchHints& hints) const {
  const SearchOptions greedy{.beam = 1};
  const WordScorer no_words;
  const std::unique_ptr<Search> search = head_->new_search(greedy, no_words);
  search->set_hints(hints);
  search->advance(ctx, head_->project(ctx, encoded), true);
  std::vector<ScoredPath> paths;
  for (std::vector<ScoredPath>& results : search->results()) paths.push_back(std::move(results[0]));
  return paths;
}

std::vector<Transcript> Model::decode_greedily(Context& ctx, const Sequence& encoded,
                                               const SearchHints& hints) const {
  std::vector<Transcript> transcripts;
  for (const ScoredPath& best : search_greedily(ctx, encoded, hints))
    transcripts.push_back(spell(best.path, description_.vocabulary.spellings(), output_frame_seconds()));
  return transcripts;
}

std::vector<Parameter> Model::matrices_as(DType type, int threads) const {
  std::vector<Parameter> matrices = WeightAccess::matrices(parameters_);
  std::erase_if(matrices, [&](const Parameter& matrix) {
    return type == DType::int8 && !kernels::Int8Layout::suits(matrix.value.shape());
  });
  for (auto& [name, value] : matrices)
    value = type == DType::int8 ? kernels::quantized(value, threads) : kernels::rounded_to_bf16(value);
  return matrices;
}

std::function<void()> Model::prepare_save(Context& ctx, const std::filesystem::path& path, Metadata more,
                                          DType matrices) const {
  std::vector<Parameter> own = own_parameters();
  std::erase_if(own, [](const Parameter& parameter) { return parameter.name.starts_with(training_prefix); });
  const std::vector<Parameter> narrow =
      matrices == DType::f32 ? std::vector<Parameter>() : matrices_as(matrices, ctx.threads());
  for (Parameter& parameter : own) {
    const auto found = std::ranges::find(narrow, parameter.name, &Parameter::name);
    parameter.value = found != narrow.end() ? found->value : kernels::widened(parameter.value);
  }
  more.merge(description_.to_metadata());
  return prepare_tensor_file(ctx, path, has_base() ? lora_format : StoredModel::format, std::move(more), own);
}

std::vector<std::vector<float>> to_host_rows(Context& ctx, const Sequence& batch) {
  const std::vector<float> padded = batch.values.to_host(ctx);
  std::vector<std::vector<float>> rows(batch.batch());
  for (Index row = 0; row < batch.batch(); ++row) {
    const auto first = padded.begin() + (row * batch.time() * batch.width());
    rows[row].assign(first, first + (batch.lengths.host()[row] * batch.width()));
  }
  return rows;
}

}  // namespace asr
