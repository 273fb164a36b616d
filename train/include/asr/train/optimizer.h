#pragma once

#include <cstdint>
#include <vector>

#include "asr/layers/parameters.h"

namespace asr {

struct OptimizerOptions {
  enum class Kind : std::uint8_t { adamw, sgd };

  Kind kind = Kind::adamw;
  double weight_decay = 0.01;
  double clip = 5;  ///< Gradients are scaled down to this norm; 0 for never.

  double beta1 = 0.9;  ///< AdamW's.
  double beta2 = 0.999;
  double epsilon = 1e-8;

  double momentum = 0.9;  ///< SGD's.

  /// Adds epsilon before the correction of Adam's bias, as TensorFlow does, and not after it.
  bool tensorflow_epsilon = false;
};

/// AdamW, or SGD with momentum, as PyTorch defines them.
class Optimizer {
 public:
  /// Makes the parameters trainable. They and the context must outlive it.
  Optimizer(Context& ctx, Parameters& parameters, const OptimizerOptions& options = {});

  /// Updates the parameters and zeroes their gradients. Gradients that are not finite change nothing, and
  /// give false.
  bool step(double rate);
  /// The same in two halves, for a caller that downloads the norm, [1], with its losses and so waits only
  /// once.
  Tensor gradient_norm() const;
  bool step(double rate, double norm);
  void discard_gradients();

  /// What a checkpoint needs: the count of updates, and views of the moments, named as in "mean/output.bias".
  std::int64_t steps() const { return steps_; }
  void set_steps(std::int64_t steps) { steps_ = steps; }
  std::vector<Parameter> moments() const;

 private:
  Context* ctx_;
  const Parameters* parameters_;
  OptimizerOptions options_;
  std::vector<Parameter> moments_;  // flat, laid out as the parameters are
  std::int64_t steps_ = 0;
};

}  // namespace asr
