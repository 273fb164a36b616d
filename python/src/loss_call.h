#pragma once

#include <optional>

#include "asr/core/function_ref.h"
#include "asr/core/tape.h"
#include "bindings.h"

namespace asr::python {

using FloatArray = nb::ndarray<const float, nb::c_contig>;
using TorchArray = nb::ndarray<nb::pytorch, float>;

/// Where a loss runs: a GPU's index or -1 for the CPU, the caller's CUDA stream, the number of CPU threads,
/// and whether matrices may be multiplied in bf16.
using Placement = std::tuple<int, std::uintptr_t, int, bool>;

/// One loss on PyTorch's tensors, from its forward pass to its backward pass. Nothing is copied: the inputs
/// are viewed through DLPack, and the results are views of our memory pool.
class LossCall {
 public:
  using Loss = FunctionRef<Tensor(Context& ctx, std::span<const Tensor> inputs)>;

  /// `tracked` says which of the inputs need a gradient.
  LossCall(const Placement& placement, const std::vector<FloatArray>& inputs,
           const std::vector<bool>& tracked);

  /// Returns each utterance's loss. Call it once.
  TorchArray forward(Loss loss);
  /// Returns the gradient of each tracked input. Call it once.
  std::vector<std::optional<TorchArray>> backward(const FloatArray& dlosses);

 private:
  Tensor view_of(const FloatArray& array) const;
  void run(FunctionRef<void()> work);

  void* stream_;
  std::shared_ptr<Context> ctx_;  // ours alone, since its tape stays open until the backward pass
  std::vector<Tensor> inputs_;
  std::unique_ptr<Tape> tape_;
  Gradient dlosses_;
};

/// Frees the contexts, and so the memory, that no loss is using.
void free_idle_contexts();

}  // namespace asr::python
