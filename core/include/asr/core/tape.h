#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <span>
#include <vector>

#include "asr/core/tensor.h"

namespace asr {

class DeferredWork;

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

  /// For an op: the tape to record on, or null if there is none or no input is tracked. `inputs` are all the
  /// tensors whose gradients its step adds to.
  static Tape* recording(const Context& ctx,
                         std::initializer_list<std::reference_wrapper<const Tensor>> inputs);
  /// `step` is skipped if no gradient reaches any of `outputs`.
  void record(std::vector<Gradient> outputs, Step step);

  /// Calls `segment` and keeps only its result, then calls it again in the backward pass: a third more
  /// arithmetic, for the memory of all that it would have saved. It must own or outlive what it reads, and
  /// return a tensor that it has computed. Without a tape, it is just called.
  static Tensor recompute(Context& ctx, const std::function<Tensor()>& segment);

  /// Between the forward and the backward pass: has `action` called as soon as no step is left that can add
  /// to any of `gradients`.
  void when_complete(std::span<const Gradient> gradients, Step action);

  /// Back-propagates the mean of `losses`, freeing what each step saved as it goes. The tape is then empty.
  void backward(const Tensor& losses);
  /// The same, from gradients that the caller has already put in the outputs' buffers.
  void backward();

 private:
  friend struct TapeAccess;

  struct Node {
    std::vector<Gradient> outputs;
    Step step;
  };

  bool makes(const void* slot) const;

  Context& ctx_;
  Tape* outer_;
  std::vector<Node> nodes_;
  std::map<const void*, std::size_t> first_uses_;  // of each gradient, as the number of earlier nodes
  std::multimap<std::size_t, Step, std::greater<>> actions_;  // by how many nodes may be left
  std::shared_ptr<DeferredWork> deferred_;
};

}  // namespace asr
