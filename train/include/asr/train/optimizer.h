#pragma once

#include <cstdint>
#include <vector>

#include "asr/layers/parameters.h"

namespace asr {

struct OptimizerOptions {
  enum class Kind : std::uint8_t { adamw, sgd };

  Kind kind = Kind::adamw;
  double weight_decay = 0.01;
  double clip = 5;  ///< Gradient clipping: the largest global norm; 0 disables clipping.

  // Only AdamW uses these three.
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;

  double momentum = 0.9;  ///< Only SGD uses the momentum.

  /// Adds epsilon before Adam's bias correction, as TensorFlow does, instead of after it.
  bool tensorflow_epsilon = false;
};

/// AdamW, or SGD with momentum, as PyTorch defines them.
class Optimizer {
 public:
  /// Makes the parameters trainable. The parameters and the context must outlive the optimiser.
  Optimizer(Context& ctx, Parameters& parameters, const OptimizerOptions& options = {});

  /// Updates the parameters with the learning rate `rate`, and zeroes their gradients. If a gradient is NaN
  /// or infinite, it leaves the parameters unchanged and returns false.
  bool step(double rate);
  /// These two functions split `step`, so that a caller can download the gradient norm (shape [1]) together
  /// with its losses, and synchronise with the device only once.
  Tensor gradient_norm() const;
  bool step(double rate, double norm);
  void discard_gradients();

  /// The state that a checkpoint stores: the number of updates, and views of the moment estimates, with
  /// names such as "mean/output.bias".
  std::int64_t steps() const { return steps_; }
  void set_steps(std::int64_t steps) { steps_ = steps; }
  std::vector<Parameter> moments() const;

 private:
  Context* ctx_;
  const Parameters* parameters_;
  OptimizerOptions options_;
  std::vector<Parameter> moments_;  // Flat buffers with the same layout as the parameters.
  std::int64_t steps_ = 0;
};

}  // namespace asr
