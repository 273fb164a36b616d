#pragma once

#include <string>

#include "asr/core/sequence.h"
#include "asr/layers/parameters.h"

namespace asr {

/// A kernel's reach along one axis.
struct Window {
  Index kernel = 1;
  Index stride = 1;
  Index pad_before = 0;
  Index pad_after = 0;

  /// Both give ceil(length / stride) outputs; a causal window sees nothing of the future.
  static Window centred(Index kernel, Index stride = 1) {
    return {kernel, stride, (kernel - 1) / 2, kernel / 2};
  }
  static Window causal(Index kernel, Index stride = 1) { return {kernel, stride, kernel - 1, 0}; }

  Index output_length(Index length) const;
};

/// With the default `band`, a 1-D convolution over time.
struct ConvolutionOptions {
  Window time;
  Window band;
  Index groups = 1;
};

/// `weight` is [outputs, time.kernel, band.kernel, channels / groups]; `bias` is [outputs] or undefined.
/// A frame of `x` is read as [bands, channels], and one of the result is [output bands, outputs].
Sequence convolution(Context& ctx, const Sequence& x, const Tensor& weight, const Tensor& bias,
                     const ConvolutionOptions& options);

/// A convolution's weight, from a `direction` of its shape: each tap in time is scaled to a Euclidean norm of
/// its `gain`, which is [time.kernel].
Tensor weight_norm(Context& ctx, const Tensor& direction, const Tensor& gain);

/// What a convolution learns beside its weight.
struct ConvolutionExtras {
  bool bias = true;
  bool gain = false;  ///< The weight is then a direction for `weight_norm`.
};

class Convolution {
 public:
  Convolution(Parameters& parameters, const std::string& name, Index channels, Index outputs,
              const ConvolutionOptions& options, ConvolutionExtras extras = {});

  Sequence operator()(Context& ctx, const Sequence& x) const;

 private:
  friend struct ModuleAccess;

  ConvolutionOptions options_;
  const Weight* weight_;
  const Parameter* gain_ = nullptr;
  const Parameter* bias_ = nullptr;
};

}  // namespace asr
