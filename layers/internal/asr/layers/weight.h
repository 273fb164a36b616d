#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "asr/kernels/weight_view.h"
#include "asr/layers/parameters.h"

namespace asr {

/// A layer's weight matrix: the master values, and the packed or bf16 forms that kernels read. These
/// prepared forms are rebuilt at each use, unless the values' owner has turned on caching with
/// `WeightAccess::keep_prepared`. Copies of a Weight share its storage.
class Weight {
 public:
  /// A low-rank adapter (LoRA). A linear layer then acts as if its weight were values + up * down.
  struct Adapter {
    const Weight* down = nullptr;  ///< [rank, inputs]
    const Weight* up = nullptr;    ///< [outputs, rank]

    explicit operator bool() const { return down != nullptr; }
  };

  Weight(Tensor values) : values_(std::move(values)) {}
  /// The adapter's two matrices must outlive this weight and any tape that has used it.
  Weight(Tensor values, Adapter adapter) : values_(std::move(values)), adapter_(adapter) {}

  const Tensor& values() const { return values_; }
  const Adapter& adapter() const { return adapter_; }
  bool is_int8() const { return values_.dtype() == DType::int8; }
  /// The cache of prepared forms. Null unless caching is on.
  kernels::PreparedForms* prepared() const { return kept_ && kept_->is_on ? &kept_->forms : nullptr; }
  kernels::WeightView view() const { return {values_, bf16_copy_.raw(), prepared()}; }

 private:
  friend class Parameters;
  friend struct WeightAccess;

  struct Kept {
    std::atomic<bool> is_on = false;
    kernels::PreparedForms forms;
  };

  Tensor values_;
  Adapter adapter_;
  Tensor bf16_copy_;
  std::shared_ptr<Kept> kept_;
  bool is_matrix_ = false;
  bool is_of_linear_layer_ = false;
};

/// Internal access to the Weight behind each of a network's parameters.
struct WeightAccess {
  /// Like `Parameters::add`, for the weight of a matrix multiplication or convolution.
  static const Weight& add(Parameters& parameters, std::string name, const Shape& shape,
                           const Initializer& initializer);
  /// Adds the [outputs, inputs] weight of a linear layer. On the CPU, one that is stored in int8 or 16 bits
  /// stays so.
  static const Weight& add_matrix(Parameters& parameters, std::string name, Index inputs, Index outputs);
  /// Like `add`, for a weight whose kernels also read int8. On the CPU, one that is stored so stays so.
  static const Weight& add_quantizable(Parameters& parameters, std::string name, const Shape& shape,
                                       const Initializer& initializer);
  /// The parameters that `add_matrix` and `add_quantizable` have added.
  static std::vector<Parameter> matrices(const Parameters& parameters);

  /// The names of the parameters that `add_matrix` has added.
  static std::vector<std::string> linear_weights(const Parameters& parameters);

  /// An adapter's parameters are named after its weight, with these endings.
  static constexpr std::string_view lora_down = ".lora_down";
  static constexpr std::string_view lora_up = ".lora_up";
  /// Gives a linear layer's weight a low-rank adapter, which starts by changing nothing.
  static void add_adapter(Parameters& parameters, const std::string& name, Index rank);
  /// Freezes a linear layer's weight for good, so it is neither copied nor kept in f32: it becomes bf16 if
  /// the context multiplies in that. Nothing may write to it afterwards.
  static void freeze_read_only(Parameters& parameters, const std::string& name);

  /// On a GPU, makes the last `count` parameters contiguous, so that one matrix multiplication can use them
  /// all (as for Q, K and V). Tensors that the parameter source already holds on that GPU are not moved.
  static void place_side_by_side(Parameters& parameters, std::size_t count);

  enum class Users : std::uint8_t { one_context, several_contexts };

  /// Caches the prepared (packed or bf16) forms of the parameters whose names `wanted` accepts. In f32 on the
  /// CPU, that doubles their memory. From then on, any change to the values other than an optimiser step must
  /// be followed by `after_other_change`. Thread-safe.
  static void keep_prepared(const Parameters& parameters, Users users,
                            FunctionRef<bool(const std::string&)> wanted);

  /// For bf16 mixed precision on a GPU: makes the optimiser maintain a bf16 copy of the trainable parameters.
  static void keep_bf16_copy(Parameters& parameters);
  /// The flat bf16 copy of the trainable parameters. Undefined if none is kept.
  static const Tensor& bf16_copy(const Parameters& parameters) { return parameters.bf16_copy_; }
  /// Whether the bf16 copy matches the f32 master values. The comparison runs on the host.
  static bool bf16_copy_is_current(const Parameters& parameters);

  /// Discards stale prepared forms after an optimiser step, which has already updated any bf16 copy.
  static void after_optimizer_step(const Parameters& parameters);
  /// Refreshes the bf16 copy and discards stale prepared forms, after a change that the optimiser did not
  /// make.
  static void after_other_change(const Parameters& parameters);
};

}  // namespace asr
