#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "asr/kernels/weight_view.h"
#include "asr/layers/parameters.h"

namespace asr {

/// What a layer multiplies by: the master values, and the forms of them that kernels want. Those are made at
/// each use, unless whoever changes the values has asked `WeightAccess` to keep them. Copies share
/// everything.
class Weight {
 public:
  Weight(Tensor values) : values_(std::move(values)) {}

  const Tensor& values() const { return values_; }
  /// Null unless they are kept.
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
  Tensor bf16_copy_;
  std::shared_ptr<Kept> kept_;
};

/// The weight that each of a network's parameters has.
struct WeightAccess {
  /// `Parameters::add`, for a parameter that kernels multiply by.
  static const Weight& add(Parameters& parameters, std::string name, const Shape& shape,
                           const Initializer& initializer);

  /// On a GPU, moves the last `count` parameters into one array, so that one matrix multiplication can take
  /// them. Tensors that the source already holds on that GPU stay where they are.
  static void place_side_by_side(Parameters& parameters, std::size_t count);

  enum class Users : std::uint8_t { one_context, several_contexts };

  /// Keeps the prepared forms of the parameters that `wanted` picks by name. In f32 on the CPU, that doubles
  /// their memory. From then on, only an optimiser may change the values without a call of
  /// `after_other_change`. Thread-safe.
  static void keep_prepared(const Parameters& parameters, Users users,
                            FunctionRef<bool(const std::string&)> wanted);

  /// On a GPU that multiplies in bf16, has the optimiser write a bf16 copy of the trainable parameters.
  static void keep_bf16_copy(Parameters& parameters);
  /// Flat; undefined if there is none.
  static const Tensor& bf16_copy(const Parameters& parameters) { return parameters.bf16_copy_; }
  /// Compares it with the master values, on the host.
  static bool bf16_copy_is_current(const Parameters& parameters);

  /// After an optimiser's step, which has updated any bf16 copy.
  static void after_optimizer_step(const Parameters& parameters);
  /// After any other change of the values.
  static void after_other_change(const Parameters& parameters);
};

}  // namespace asr
