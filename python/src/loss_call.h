#pragma once

#include <optional>

#include "asr/core/function_ref.h"
#include "asr/core/tape.h"
#include "bindings.h"

namespace asr::python {

using FloatArray = nb::ndarray<const float, nb::c_contig>;

/// Where a loss runs: a GPU's index or -1 for the CPU, the caller's CUDA stream, the number of CPU threads,
/// and whether matrices may be multiplied in bf16.
using Placement = std::tuple<int, std::uintptr_t, int, bool>;

struct SharedContext;

/// One loss on PyTorch's tensors, from its forward pass to its backward pass. PyTorch allocates the inputs,
/// the losses and the gradients, which are all viewed through DLPack. On a GPU, our memory pool holds only
/// the workspace.
class LossCall {
 public:
  using Loss = FunctionRef<Tensor(Context& ctx, std::span<const Tensor> inputs)>;

  /// `tracked` says which of the inputs need a gradient. `losses` will receive one value for each utterance.
  LossCall(const Placement& placement, const std::vector<FloatArray>& inputs,
           const std::vector<bool>& tracked, const FloatArray& losses);

  /// Call each of these once. `gradients` has a buffer for each tracked input, which is overwritten.
  void forward(Loss loss);
  void backward(const FloatArray& dlosses, const std::vector<FloatArray>& gradients);

  /// Allocates a gradient for the first input, on the CPU. PyTorch would take a large one from the operating
  /// system at every step, and its page faults cost as much as the loss.
  nb::ndarray<nb::pytorch, float> pooled_host_buffer() const;

 private:
  Tensor view_of(const FloatArray& array) const;
  void run(FunctionRef<void(Context&)> work);

  void* stream_;
  SharedContext& shared_;
  std::vector<Tensor> inputs_;
  Tensor losses_;
  Gradient dlosses_;
  std::function<void()> backward_;
};

/// Frees the workspace that no loss is using.
void trim_workspaces();

}  // namespace asr::python
