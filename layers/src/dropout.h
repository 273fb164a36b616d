#pragma once

#include <string_view>

#include "asr/core/tensor.h"
#include "asr/kernels/pointwise.h"

namespace asr {

/// A layer's dropout mask for the current step. It is off unless an autograd tape is recording. `op` is the
/// name for error messages.
class Dropout {
 public:
  Dropout(Context& ctx, std::string_view op, float rate, std::string_view layer, Index batch);

  bool acts() const { return rate_ > 0; }
  kernels::DropoutMask mask() const { return {rate_, key_, utterances_.data<std::int64_t>()}; }

 private:
  float rate_;
  std::uint64_t key_;
  Tensor utterances_;
};

}  // namespace asr
