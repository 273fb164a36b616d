// Maps the tensors of a transformers wav2vec2 or HuBERT model to asr's parameters.

#include "wav2vec2/import.h"

#include <algorithm>
#include <array>

#include "asr/core/check.h"
#include "asr/core/random.h"
#include "asr/models/layers/conv.h"
#include "asr/models/layers/identity.h"
#include "asr/models/layers/linear.h"
#include "asr/models/layers/mask.h"
#include "asr/models/layers/transformer.h"
#include "asr/models/model.h"
#include "weight_map.h"

namespace asr::wav2vec2 {
namespace {

void map_convolution(WeightLinks& weights, const std::string& ours, const std::string& theirs,
                     const ConvConfig& layer, Index inputs) {
  std::string weight = theirs + ".weight";
  if (layer.weight_norm) {
    // PyTorch has had two ways to name the gain and the direction of a weight-normalised tensor.
    const bool old_names = weights.has(weight + "_g");
    const std::string gain = old_names ? weight + "_g" : theirs + ".parametrizations.weight.original0";
    weight = old_names ? weight + "_v" : theirs + ".parametrizations.weight.original1";
    weights.add_reshaped(ours + ".gain", gain, {1, 1, layer.kernel}, {layer.kernel});
  }
  weights.add_conv1d_weight(ours + ".weight", weight, layer.channels, inputs / layer.groups, layer.kernel);
  if (layer.bias) weights.add(ours + ".bias", theirs + ".bias", {layer.channels});
}

void map_transformer(WeightLinks& weights, const std::string& ours, const std::string& theirs,
                     const TransformerConfig& layer, Index width) {
  const auto linear = [&](const char* our_part, const char* their_part, Index inputs, Index outputs) {
    weights.add_linear(ours + our_part, theirs + their_part, inputs, outputs);
  };
  linear(".attention.query", ".attention.q_proj", width, width);
  linear(".attention.key", ".attention.k_proj", width, width);
  linear(".attention.value", ".attention.v_proj", width, width);
  linear(".attention.output", ".attention.out_proj", width, width);
  weights.add_norm(ours + ".attention_norm", theirs + ".layer_norm", width);
  linear(".feed_forward.inner", ".feed_forward.intermediate_dense", width, layer.feed_forward);
  linear(".feed_forward.outer", ".feed_forward.output_dense", layer.feed_forward, width);
  weights.add_norm(ours + ".feed_forward_norm", theirs + ".final_layer_norm", width);
  if (layer.adapter == 0) return;
  weights.add_norm(ours + ".adapter_norm", theirs + ".adapter_layer.norm", width);
  linear(".adapter.inner", ".adapter_layer.linear_1", width, layer.adapter);
  linear(".adapter.outer", ".adapter_layer.linear_2", layer.adapter, width);
}

void map_layer(WeightLinks& weights, const Layout& layout, std::size_t index, Index inputs) {
  const LayerConfig& layer = *layout.architecture.layers[index];
  const std::string ours = fmt::format("layers.{}", index);
  const std::string& op = layout.op_names[index];
  const std::string& norm = layout.norm_names[index];
  if (const auto* conv = layer.as<ConvConfig>()) {
    map_convolution(weights, ours, op, *conv, inputs);
    if (conv->epilogue.norm) weights.add_norm(ours + ".norm", norm, conv->channels);
  } else if (const auto* linear = layer.as<LinearConfig>()) {
    weights.add_linear(ours, op, inputs, linear->outputs);
  } else if (const auto* block = layer.as<TransformerConfig>()) {
    map_transformer(weights, ours, op, *block, inputs);
  } else if (layer.as<MaskConfig>() != nullptr && weights.has(op)) {
    weights.add(ours + ".fill", op, {inputs});
  } else if (layer.as<MaskConfig>() != nullptr) {
    weights.add_zeros(ours + ".fill", {inputs});
  } else if (layer.as<IdentityConfig>()->epilogue.norm) {
    weights.add_norm(ours + ".norm", norm, inputs);
  }
}

// Moves the blank's row to the end, where asr keeps it. Without `classes`, the head is one row of zeros.
void map_head(WeightMap& weights, const std::optional<Classes>& classes, Index width) {
  const Index rows = classes ? std::ssize(classes->spellings) + 1 : 1;
  for (const auto& [part, shape] : {std::pair{".weight", Shape{rows, width}}, {".bias", Shape{rows}}}) {
    const std::string ours = std::string("output") + part;
    if (!classes) {
      weights.add_zeros(ours, shape);
      continue;
    }
    float* const values = weights.add_copy(ours, std::string("lm_head") + part, shape).data();
    const Index row = shape.elements() / rows;
    std::rotate(values + (classes->blank * row), values + ((classes->blank + 1) * row),
                values + shape.elements());
  }
}

// For an MMS model with a chosen language, that language's adapters and head replace the default ones.
StoredTensors read_weights(hub::Repository& repository) {
  if (repository.language().empty()) return repository.weights();
  const std::string file = fmt::format("adapter.{}.safetensors", repository.language());
  const std::string pickled = fmt::format("adapter.{}.bin", repository.language());
  const std::optional<std::filesystem::path> adapter =
      repository.find_first(std::array<std::string_view, 2>{file, pickled});
  if (!adapter)
    fail(ErrorKind::not_found, "{}: has no {}; name a language that it has, or none", repository.name(),
         file);
  StoredTensors tensors = repository.weights();
  hub::add_weights(*adapter, tensors);
  return tensors;
}

// Runs the model on a second of faint noise, for which it should predict blanks. Returns true if the first
// class scores higher there than the supposed blank, which means that the first class is the real blank.
bool prefers_first_class(const StoredModel& stored) {
  Context host;
  const Model model(host, stored);
  Random random(1);
  std::vector<float> noise(model.front_end().options().sample_rate);
  for (float& sample : noise) sample = random.uniform(-0.01F, 0.01F);
  const std::vector<float> logits =
      model.head()
          .project(host, model.encode(host, std::vector<std::vector<float>>{model.front_end()(noise)}))
          .values.to_host(host);
  const Index classes = stored.description.vocabulary.classes();
  double lead = 0;
  for (Index row = 0; row < std::ssize(logits); row += classes)
    lead += logits[row] - logits[row + classes - 1];
  return lead > 0;
}

void swap_first_and_last_rows(const Tensor& tensor) {
  const Index row = tensor.elements() / tensor.shape()[0];
  std::swap_ranges(tensor.data(), tensor.data() + row, tensor.data() + tensor.elements() - row);
}

}  // namespace

FrameShape link_encoder(WeightLinks& weights, const Layout& layout) {
  FrameShape shape = layout.architecture.input();
  for (std::size_t i = 0; i < layout.architecture.layers.size(); ++i) {
    map_layer(weights, layout, i, shape.width());
    shape = layout.architecture.layers[i]->output(shape);
  }
  return shape;
}

StoredModel import_model(hub::Repository& repository, const hub::JsonValue& config,
                         const ImportOptions& options) {
  const Layout layout = read_layout(repository, config);
  WeightMap weights(repository.name(), read_weights(repository), is_hubert(config) ? "hubert." : "wav2vec2.");
  const FrameShape shape = link_encoder(weights, layout);
  weights.require_all_used({"encoder.", "feature_"});

  std::vector<std::string> notes;
  std::optional<Classes> classes;
  if (const StoredTensor* head = weights.find("lm_head.bias")) {
    head->require_floats("lm_head.bias");
    try {
      classes = read_classes(repository, config, head->shape.elements());
    } catch (const Error& error) {
      if (!options.new_vocabulary) throw;
      notes.push_back(fmt::format(
          "the output layer is reinitialised, since the pretrained one cannot be used: {}", error.what()));
    }
  }
  map_head(weights, classes, shape.width());
  const std::map<std::string, Tensor> tensors = std::move(weights).finish();
  const auto assemble = [&] {
    const Vocabulary vocabulary = classes ? Vocabulary(Tokens(classes->spellings)) : Vocabulary();
    const TextRules rules = classes ? TextRules::for_symbols(vocabulary.characters()) : TextRules();
    const ModelDescription description{.architecture = layout.architecture,
                                       .text_rules = rules,
                                       .vocabulary = vocabulary,
                                       .fine_tuning = layout.fine_tuning};
    Metadata metadata = description.to_metadata();
    metadata["format"] = is_hubert(config) ? "HuBERT, from transformers" : "wav2vec2, from transformers";
    return StoredModel({repository.folder(), std::move(metadata), tensors}, description);
  };
  if (classes && classes->may_be_fairseq && prefers_first_class(assemble())) {
    for (const char* name : {"output.weight", "output.bias"}) swap_first_and_last_rows(tensors.at(name));
    classes->spellings[0] = classes->blank == 0 ? "<s>" : "<pad>";
  }

  StoredModel model = assemble();
  if (classes) model.find_language_model = find_language_model(repository);
  model.notes = repository.notes();
  model.notes.insert(model.notes.end(), notes.begin(), notes.end());
  return model;
}

}  // namespace asr::wav2vec2
