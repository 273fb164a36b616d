#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <span>
#include <vector>

#include "asr/core/tensor.h"

namespace asr {

class DeferredWork;

/// The autograd tape, for reverse-mode automatic differentiation. While a tape exists, its context is in
/// training mode: ops on tracked tensors (those that require gradients) record their backward steps, and
/// dropout is on. Tapes nest, and the innermost one records.
class Tape {
 public:
  /// An op's backward function: it reads the gradients of the op's outputs, and adds to those of its inputs.
  using Step = std::function<void()>;

  explicit Tape(Context& ctx);
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape();

  /// Returns the tape on which an op must record its backward step, or null if there is no tape or no input
  /// is tracked. `inputs` must list every tensor whose gradient that step adds to.
  static Tape* recording(const Context& ctx,
                         std::initializer_list<std::reference_wrapper<const Tensor>> inputs);
  /// Records an op's backward step. The backward pass skips it if no gradient reaches any of `outputs`.
  void record(std::vector<Gradient> outputs, Step step);

  /// Gradient checkpointing: calls `segment` and keeps only its result, then calls it again in the backward
  /// pass. This costs a third more arithmetic, and saves the memory of the segment's activations. Everything
  /// that `segment` reads must stay alive until the backward pass, and it must return a tensor that it has
  /// computed. Without a tape, it is called just once.
  static Tensor recompute(Context& ctx, const std::function<Tensor()>& segment);

  /// Registers a hook that the backward pass calls as soon as all of `gradients` are final, for example to
  /// start their all-reduce. Call this after the forward pass and before the backward pass.
  void when_complete(std::span<const Gradient> gradients, Step action);

  /// Backpropagates the mean of `losses`, freeing each step's saved tensors as it goes. The tape is empty
  /// afterwards.
  void backward(const Tensor& losses);
  /// Backpropagates from gradients that the caller has already written to the outputs' gradient buffers.
  void backward();

 private:
  friend struct TapeAccess;

  struct Node {
    std::vector<Gradient> outputs;
    Step step;
  };

  /// Returns whether this gradient slot belongs to an output of one of the tape's nodes.
  bool makes(const void* slot) const;

  Context& ctx_;
  Tape* outer_;
  std::vector<Node> nodes_;
  // For each gradient, the index of the first node that adds to it.
  std::map<const void*, std::size_t> first_uses_;
  // The hooks of `when_complete`, keyed by the number of nodes left when each becomes due.
  std::multimap<std::size_t, Step, std::greater<>> actions_;
  std::shared_ptr<DeferredWork> deferred_;
};

}  // namespace asr
