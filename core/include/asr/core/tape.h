#pragma once

#include <functional>
#include <initializer_list>
#include <vector>

#include "asr/core/tensor.h"

namespace asr {

/// While a tape lives, its context is training: ops on tracked tensors record their backward steps, and
/// dropout is on. Tapes nest, and the innermost one records.
class Tape {
 public:
  /// Adds to the gradients of an op's inputs, given those of its outputs.
  using Step = std::function<void()>;

  explicit Tape(Context& ctx);
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape();

  /// For an op: the tape to record on, or null if there is none or no input is tracked.
  static Tape* recording(const Context& ctx,
                         std::initializer_list<std::reference_wrapper<const Tensor>> inputs);
  /// `step` is skipped if no gradient reaches any of `outputs`.
  void record(std::vector<Gradient> outputs, Step step);

  /// Back-propagates the mean of `losses`, freeing what each step saved as it goes. The tape is then empty.
  void backward(const Tensor& losses);
  /// The same, from gradients that the caller has already put in the outputs' buffers.
  void backward();

 private:
  struct Node {
    std::vector<Gradient> outputs;
    Step step;
  };

  Context& ctx_;
  Tape* outer_;
  std::vector<Node> nodes_;
};

}  // namespace asr
