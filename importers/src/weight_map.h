#pragma once

#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "asr/core/context.h"
#include "asr/models/safetensors.h"
#include "weight_links.h"

namespace asr {

/// Converts a PyTorch state dict, from safetensors or a pickle, to tensors with asr's parameter names and
/// layouts (docs/formats.md lists those).
///
///     WeightMap weights(repository.name(), repository.weights(), "wav2vec2.");
///     weights.add_linear("layers.4", "feature_projection.projection", 512, 768);
///     weights.require_all_used({"feature_projection."});
///     std::map<std::string, Tensor> tensors = std::move(weights).finish();
///
/// A method that reads a source tensor throws if that tensor is absent, has another shape or does not hold
/// floats. An aligned f32, f16 or bf16 tensor that needs no change of layout is used in place, and the others
/// are copied as f32.
class WeightMap final : public WeightLinks {
 public:
  /// Errors call the model `model_name`. A source name may start with `optional_prefix`: transformers adds
  /// one, such as "wav2vec2.", only when the model has a task head. `config_file` describes the model's
  /// layers.
  WeightMap(std::string model_name, StoredTensors source, std::string optional_prefix,
            std::string config_file = "config.json");

  /// The source tensor with this name. Null if there is none.
  const StoredTensor* find(const std::string& theirs) const;

  void add_reshaped(const std::string& ours, const std::string& theirs, const Shape& their_shape,
                    const Shape& our_shape) override;
  void add_transposed(const std::string& ours, const std::string& theirs, const Shape& their_shape,
                      const Shape& our_shape, Index their_rows) override;
  void add_sum(const std::string& ours, const std::string& first, const std::string& second,
               const Shape& our_shape) override;
  void add_zeros(const std::string& ours, const Shape& shape) override;
  bool has(const std::string& theirs) const override { return find(theirs) != nullptr; }
  /// Adds a copy that is made immediately, and returns it so that the importer can edit its values.
  Tensor add_copy(const std::string& ours, const std::string& theirs, const Shape& shape);

  /// Throws if a source tensor whose name starts with one of `prefixes` has not been added. Without this
  /// check, a config.json that lists too few layers would silently give wrong transcripts.
  void require_all_used(std::initializer_list<std::string_view> prefixes) const;
  /// Makes the pending copies and conversions in parallel, and returns the tensors under asr's names.
  std::map<std::string, Tensor> finish() &&;

 private:
  struct PendingCopy {
    const StoredTensor* from;
    Tensor to;
    Index rows;  // of each slice, which is transposed unless this is 1

    void run() const;
  };

  const StoredTensor& take_source(const std::string& theirs, const Shape& shape);
  Tensor read_copy(const std::string& theirs, const Shape& shape);
  Tensor copy_later(const StoredTensor& from, Index rows);

  std::string model_name_;
  StoredTensors source_;
  std::string optional_prefix_;
  std::string config_file_;
  std::set<const StoredTensor*> used_;
  Context host_{Device::cpu(), {.pool = PoolPolicy::unpooled}};
  std::map<std::string, Tensor> tensors_;
  std::vector<PendingCopy> copies_;
};

}  // namespace asr
