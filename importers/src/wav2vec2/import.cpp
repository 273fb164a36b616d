// transformers' tensors under our names and in our layouts.

#include "wav2vec2/import.h"

#include <algorithm>
#include <set>

#include "asr/core/check.h"
#include "asr/core/cores.h"
#include "asr/core/random.h"
#include "asr/importers/load_model.h"
#include "asr/kernels/parallel.h"
#include "asr/models/layers/conv.h"
#include "asr/models/layers/linear.h"
#include "asr/models/layers/mask.h"
#include "asr/models/layers/transformer.h"
#include "asr/models/model.h"

namespace asr::wav2vec2 {
namespace {

using huggingface::StoredTensor;
using huggingface::StoredTensors;

// Hands tensors out at once, and fills those that cannot be used in place at the end, on every core.
class Converter {
 public:
  Converter(std::string origin, StoredTensors stored)
      : origin_(std::move(origin)), stored_(std::move(stored)) {}

  // A model without a head has no prefix.
  const StoredTensor* find(const std::string& name) const {
    auto found = stored_.find("wav2vec2." + name);
    if (found == stored_.end()) found = stored_.find(name);
    return found == stored_.end() ? nullptr : &found->second;
  }

  // A config.json with too few layers would otherwise give nonsense without a word.
  void require_all_used() const {
    for (const auto& [name, tensor] : stored_) {
      const std::string_view own = std::string_view(name).substr(name.starts_with("wav2vec2.") ? 9 : 0);
      require(used_.contains(&tensor) || !(own.starts_with("encoder.") || own.starts_with("feature_")),
              "{}: has {}, for which config.json has no place; give the one that belongs to these weights",
              tensor.file_name, name);
    }
  }

  void add_layer(const std::string& ours, const LayerConfig& layer, Index inputs, const std::string& op,
                 const std::string& norm) {
    if (const auto* conv = layer.as<ConvConfig>()) {
      add_convolution(ours, op, *conv, inputs);
      if (conv->epilogue.norm) add_norm(ours + ".norm", norm, conv->channels);
    } else if (const auto* linear = layer.as<LinearConfig>()) {
      add_linear(ours, op, inputs, linear->outputs);
    } else if (const auto* block = layer.as<TransformerConfig>()) {
      add_block(ours, op, *block, inputs);
    } else if (layer.as<MaskConfig>() != nullptr && find(op) != nullptr) {
      add(ours + ".fill", op, {inputs});
    } else if (layer.as<MaskConfig>() != nullptr) {
      tensors_[ours + ".fill"] = Tensor::zeros(host_, {inputs});
    } else if (layer.as<IdentityConfig>()->epilogue.norm) {
      add_norm(ours + ".norm", norm, inputs);
    }
  }

  // With the blank's row last. Without classes it has only that, of zeros.
  void add_head(const std::optional<Classes>& classes, Index width) {
    const Index rows = classes ? std::ssize(classes->spellings) + 1 : 1;
    for (const auto& [part, shape] : {std::pair{".weight", Shape{rows, width}}, {".bias", Shape{rows}}}) {
      const Tensor& target = tensors_[std::string("output") + part] = Tensor::zeros(host_, shape);
      if (!classes) continue;
      float* const values = target.data();
      const Index row = target.elements() / rows;
      source(std::string("lm_head") + part, shape).read(0, target.elements(), values);
      std::rotate(values + (classes->blank * row), values + ((classes->blank + 1) * row),
                  values + target.elements());
    }
  }

  std::map<std::string, Tensor> finish() && {
    kernels::parallel_for(usable_cores(), std::ssize(copies_), [&](Index i) { copies_[i].run(); });
    return std::move(tensors_);
  }

 private:
  struct Copy {
    const StoredTensor* from;
    float* to;
    bool is_filter;  // [outputs, inputs, taps] becomes [outputs, taps, inputs]

    void run() const {
      if (!is_filter) {
        from->read(0, from->shape.elements(), to);
        return;
      }
      const Index inputs = from->shape[1];
      const Index taps = from->shape[2];
      std::vector<float> filter(inputs * taps);
      for (Index first = 0; first < from->shape.elements(); first += inputs * taps) {
        from->read(first, inputs * taps, filter.data());
        for (Index tap = 0; tap < taps; ++tap) {
          for (Index input = 0; input < inputs; ++input)
            to[first + (tap * inputs) + input] = filter[(input * taps) + tap];
        }
      }
    }
  };

  const StoredTensor& source(const std::string& name, const Shape& shape) {
    const StoredTensor* found = find(name);
    if (found == nullptr)
      fail("{}: its weights have no {}; give the config.json that belongs to them", origin_, name);
    require(found->shape == shape,
            "{}: {} is {}, but config.json makes it {}; give the one that belongs to these weights",
            found->file_name, name, found->shape, shape);
    found->require_floats(name);
    used_.insert(found);
    return *found;
  }

  Tensor take(const StoredTensor& stored, bool is_filter) {
    if (!is_filter && stored.is_aligned_f32())
      return Tensor::borrow(stored.data, stored.shape, DType::f32, Device::cpu());
    Tensor copy = Tensor::empty(host_, stored.shape);
    copies_.push_back({&stored, copy.data(), is_filter});
    return copy;
  }

  void add(const std::string& ours, const std::string& theirs, const Shape& shape) {
    tensors_[ours] = take(source(theirs, shape), false);
  }

  void add_norm(const std::string& ours, const std::string& theirs, Index width) {
    add(ours + ".scale", theirs + ".weight", {width});
    add(ours + ".shift", theirs + ".bias", {width});
  }

  void add_linear(const std::string& ours, const std::string& theirs, Index inputs, Index outputs) {
    add(ours + ".weight", theirs + ".weight", {outputs, inputs});
    add(ours + ".bias", theirs + ".bias", {outputs});
  }

  void add_convolution(const std::string& ours, const std::string& theirs, const ConvConfig& layer,
                       Index inputs) {
    std::string weight = theirs + ".weight";
    if (layer.weight_norm) {
      const bool old_names = find(weight + "_g") != nullptr;
      const std::string gain = old_names ? weight + "_g" : theirs + ".parametrizations.weight.original0";
      weight = old_names ? weight + "_v" : theirs + ".parametrizations.weight.original1";
      tensors_[ours + ".gain"] = take(source(gain, {1, 1, layer.kernel}), false).reshape({layer.kernel});
    }
    tensors_[ours + ".weight"] =
        take(source(weight, {layer.channels, inputs / layer.groups, layer.kernel}), true)
            .reshape({layer.channels, layer.kernel, 1, inputs / layer.groups});
    if (layer.bias) add(ours + ".bias", theirs + ".bias", {layer.channels});
  }

  void add_block(const std::string& ours, const std::string& theirs, const TransformerConfig& layer,
                 Index width) {
    add_linear(ours + ".attention.query", theirs + ".attention.q_proj", width, width);
    add_linear(ours + ".attention.key", theirs + ".attention.k_proj", width, width);
    add_linear(ours + ".attention.value", theirs + ".attention.v_proj", width, width);
    add_linear(ours + ".attention.output", theirs + ".attention.out_proj", width, width);
    add_norm(ours + ".attention_norm", theirs + ".layer_norm", width);
    add_linear(ours + ".feed_forward.inner", theirs + ".feed_forward.intermediate_dense", width,
               layer.feed_forward);
    add_linear(ours + ".feed_forward.outer", theirs + ".feed_forward.output_dense", layer.feed_forward,
               width);
    add_norm(ours + ".feed_forward_norm", theirs + ".final_layer_norm", width);
    if (layer.adapter == 0) return;
    add_norm(ours + ".adapter_norm", theirs + ".adapter_layer.norm", width);
    add_linear(ours + ".adapter.inner", theirs + ".adapter_layer.linear_1", width, layer.adapter);
    add_linear(ours + ".adapter.outer", theirs + ".adapter_layer.linear_2", layer.adapter, width);
  }

  std::string origin_;
  StoredTensors stored_;
  std::set<const StoredTensor*> used_;
  Context host_{Device::cpu(), {.pool = PoolPolicy::unpooled}};
  std::map<std::string, Tensor> tensors_;
  std::vector<Copy> copies_;
};

// A language's adapters and head replace those of the default one.
StoredTensors read_weights(huggingface::Repository& repository) {
  if (repository.language().empty()) return repository.weights();
  const std::string file = fmt::format("adapter.{}.safetensors", repository.language());
  const std::optional<std::filesystem::path> adapter = repository.find(file);
  if (!adapter) fail("{}: has no {}; name a language that it has, or none", repository.name(), file);
  StoredTensors tensors = repository.weights();
  huggingface::add_safetensors(*adapter, tensors);
  return tensors;
}

// Whether the model writes its first class more readily than its blank, where there is nothing to write.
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

StoredModel import_model(huggingface::Repository& repository, const ImportOptions& options) {
  const huggingface::JsonValue config = repository.json("config.json");
  require(static_cast<bool>(config), "{}: has no config.json; give a model that transformers has saved",
          repository.name());
  const Layout layout = read_layout(repository, config);
  Converter converter(repository.name(), read_weights(repository));

  FrameShape shape = layout.architecture.input();
  for (std::size_t i = 0; i < layout.architecture.layers.size(); ++i) {
    const LayerConfig& layer = *layout.architecture.layers[i];
    converter.add_layer(fmt::format("layers.{}", i), layer, shape.width(), layout.op_names[i],
                        layout.norm_names[i]);
    shape = layer.output(shape);
  }

  converter.require_all_used();

  std::vector<std::string> notes;
  std::optional<Classes> classes;
  if (const StoredTensor* head = converter.find("lm_head.bias")) {
    head->require_floats("lm_head.bias");
    try {
      classes = read_classes(repository, config, head->shape.elements());
    } catch (const Error& error) {
      if (!options.new_vocabulary) throw;
      notes.push_back(fmt::format("the head is drawn anew, since its own cannot be used: {}", error.what()));
    }
  }
  converter.add_head(classes, shape.width());
  const std::map<std::string, Tensor> tensors = std::move(converter).finish();
  const auto assemble = [&] {
    const Vocabulary vocabulary = classes ? Vocabulary(Tokens(classes->spellings)) : Vocabulary();
    const TextRules rules = classes ? TextRules::for_symbols(vocabulary.characters()) : TextRules();
    const ModelDescription description{.architecture = layout.architecture,
                                       .text_rules = rules,
                                       .vocabulary = vocabulary,
                                       .fine_tuning = layout.fine_tuning};
    Metadata metadata = description.to_metadata();
    metadata["format"] = "wav2vec2, from transformers";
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
