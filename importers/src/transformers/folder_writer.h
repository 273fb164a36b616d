#pragma once

#include <nlohmann/json.hpp>
#include <set>

#include "asr/kernels/pointwise.h"
#include "asr/models/stored_model.h"
#include "weight_links.h"

namespace asr {

/// Writes the files of a transformers model. Each family fills it from a file in this folder.
class FolderWriter final : public WeightLinks {
 public:
  using Json = nlohmann::ordered_json;

  FolderWriter(const StoredModel& model, std::filesystem::path folder)
      : model_(model), folder_(std::move(folder)) {}

  const ModelDescription& description() const { return model_.description; }
  const std::filesystem::path& folder() const { return folder_; }
  /// Throws the error for a model that transformers cannot hold.
  [[noreturn]] void refuse(std::string_view reason) const;
  /// The encoder's layer with this index. Refuses the model if it has none, or one of another type.
  template <class Config>
  const Config& layer(std::size_t index) const {
    const LayerConfigs& layers = description().architecture.layers;
    const Config* config = index < layers.size() ? layers[index]->template as<Config>() : nullptr;
    if (config == nullptr) refuse(other_layers);
    return *config;
  }
  /// The number of consecutive layers of one type, from `first` on.
  template <class Config>
  std::size_t count_layers(std::size_t first) const {
    const LayerConfigs& layers = description().architecture.layers;
    std::size_t end = first;
    while (end < layers.size() && layers[end]->template as<Config>() != nullptr) ++end;
    return end - first;
  }
  std::string activation_name(kernels::Activation activation) const;

  void write_json(std::string_view name, const Json& json) const;
  /// The text that goes before the names of the tensors that are added from now on.
  void set_prefix(std::string prefix) { prefix_ = std::move(prefix); }
  /// Writes model.safetensors. Refuses a model with a tensor that has not been added.
  void write_weights();

  void add_reshaped(const std::string& ours, const std::string& theirs, const Shape& their_shape,
                    const Shape& our_shape) override;
  void add_transposed(const std::string& ours, const std::string& theirs, const Shape& their_shape,
                      const Shape& our_shape, Index their_rows) override;
  void add_sum(const std::string& ours, const std::string& first, const std::string& second,
               const Shape& our_shape) override;
  void add_zeros(const std::string& ours, const Shape& /*shape*/) override { used_.insert(ours); }
  /// Optional tensors are written, under the names that every version of transformers reads.
  bool has(const std::string& /*theirs*/) const override { return true; }

  static constexpr std::string_view other_layers =
      "its layers are not those of Parakeet, Whisper or wav2vec2";

 private:
  Tensor take(const std::string& ours, const Shape& shape);

  const StoredModel& model_;
  std::filesystem::path folder_;
  std::string prefix_;
  std::set<std::string> used_;
  Context host_{Device::cpu(), {.pool = PoolPolicy::unpooled}};
  std::vector<Parameter> tensors_;
};

/// An entry of the "added_tokens" in a tokenizer.json.
FolderWriter::Json added_token(Index id, const std::string& text, bool is_special);

void write_parakeet(FolderWriter& writer);
void write_wav2vec2(FolderWriter& writer);
void write_whisper(FolderWriter& writer);

}  // namespace asr
