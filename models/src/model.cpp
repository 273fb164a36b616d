#include "asr/models/model.h"

#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/pool.h"
#include "asr/decoder/ctc_search.h"
#include "gpu_search.h"

namespace asr {

Model::Model(Context& ctx, ModelDescription description, std::uint64_t seed, Parameters::Source source)
    : description_(std::move(description)),
      front_end_(description_.architecture.features),
      parameters_(ctx, seed, std::move(source), description_.architecture.initialization),
      encoder_(parameters_, "layers", description_.architecture.layers, description_.architecture.input()) {
  const Index classes = description_.vocabulary.classes();
  if (const std::optional<TransducerSpec>& spec = description_.architecture.transducer) {
    transducer_.emplace(parameters_, *spec, encoder_width(), classes);
  } else {
    ctc_output_.emplace(parameters_, "output", encoder_width(), classes);
  }
}

Model::Model(Context& ctx, const StoredModel& stored)
    : Model(ctx, stored.description, 0, [file = stored.file](const std::string& name, const Shape& shape) {
        return file.tensor(name, shape);
      }) {}

void Model::keep_prepared_weights(Context& ctx, WeightAccess::Users users) const {
  // A bf16 copy takes half as much again as the weights, which a small card needs for its batches.
  const bool keeps_all =
      ctx.device() != Device::cpu() && 4 * sizeof(float) * parameters_.elements() <= memory_capacity(ctx);
  WeightAccess::keep_prepared(parameters_, users, [&](const std::string& name) {
    return keeps_all || (transducer_ && !name.starts_with("layers.") && !name.starts_with(training_prefix));
  });
}

Index Model::output_frames(Index samples) const {
  return description_.architecture.output_frames(front_end_.frames(samples));
}

double Model::output_frame_seconds() const {
  return front_end_.frame_seconds() * static_cast<double>(description_.architecture.time_stride());
}

Sequence Model::encode(Context& ctx, std::span<const std::vector<float>> features,
                       const TrainingPass& pass) const {
  return encode(ctx, Sequence::from_host(ctx, features, front_end_.options().width()), pass);
}

Sequence Model::ctc_logits(Context& ctx, const Sequence& encoded) const {
  if (!ctc_output_) fail("a transducer has no CTC logits");
  return (*ctc_output_)(ctx, encoded);
}

std::vector<std::vector<float>> Model::ctc_logits_on_host(Context& ctx, const Sequence& encoded) const {
  const Index classes = description_.vocabulary.classes();
  const std::vector<float> padded = ctc_logits(ctx, encoded).values.to_host(ctx);
  std::vector<std::vector<float>> rows(encoded.batch());
  for (Index row = 0; row < encoded.batch(); ++row) {
    const auto first = padded.begin() + (row * encoded.time() * classes);
    rows[row].assign(first, first + (encoded.lengths.host()[row] * classes));
  }
  return rows;
}

std::vector<ScoredPath> Model::search_greedily(Context& ctx, const Sequence& encoded) const {
  if (ctx.device() != Device::cpu())
    return transducer_ ? TransducerGpuSearch(ctx, *transducer_, encoded).run()
                       : search_ctc_on_gpu(ctx, ctc_logits(ctx, encoded));
  std::vector<ScoredPath> paths;
  if (transducer_) {
    for (const auto& results :
         search_transducer(*transducer_->scorer(ctx, encoded), encoded.lengths.host(), {}))
      paths.push_back(results[0]);
  } else {
    for (const std::vector<float>& logits : ctc_logits_on_host(ctx, encoded))
      paths.push_back(search_ctc(logits, description_.vocabulary.classes(), {})[0]);
  }
  return paths;
}

std::vector<Transcript> Model::decode_greedily(Context& ctx, const Sequence& encoded) const {
  std::vector<Transcript> transcripts;
  for (const ScoredPath& best : search_greedily(ctx, encoded))
    transcripts.push_back(spell(best.path, description_.vocabulary.spellings(), output_frame_seconds()));
  return transcripts;
}

std::function<void()> Model::prepare_save(Context& ctx, const std::filesystem::path& path,
                                          Metadata more) const {
  std::vector<Parameter> own(parameters_.begin(), parameters_.end());
  std::erase_if(own, [](const Parameter& parameter) { return parameter.name.starts_with(training_prefix); });
  more.merge(description_.to_metadata());
  return prepare_tensor_file(ctx, path, StoredModel::format, std::move(more), own);
}

}  // namespace asr
