#pragma once

#include <string>

#include "asr/core/sequence.h"
#include "asr/layers/parameters.h"

namespace asr {

/// A convolution's kernel size, stride and padding along one axis.
struct Window {
  Index kernel = 1;
  Index stride = 1;
  Index pad_before = 0;
  Index pad_after = 0;

  /// `centred` is "same" padding; `causal` pads only the past. Both give ceil(length / stride) outputs.
  static Window centred(Index kernel, Index stride = 1) {
    return {kernel, stride, (kernel - 1) / 2, kernel / 2};
  }
  static Window causal(Index kernel, Index stride = 1) { return {kernel, stride, kernel - 1, 0}; }

  Index output_length(Index length) const;
};

/// The windows over time and over frequency bands. The default `band` gives a 1-D convolution over time.
struct ConvolutionOptions {
  Window time;
  Window band;
  Index groups = 1;
};

/// A 1-D or 2-D convolution. `weight` is [outputs, time.kernel, band.kernel, channels / groups]; `bias` is
/// [outputs], or undefined for no bias. A frame of `x` is read as [bands, channels], and a frame of the
/// result is [output bands, outputs].
Sequence convolution(Context& ctx, const Sequence& x, const Tensor& weight, const Tensor& bias,
                     const ConvolutionOptions& options);

/// Weight normalisation for a convolution. Returns `direction` with each kernel position in time rescaled so
/// that its L2 norm is its entry of `gain`, which is [time.kernel].
Tensor weight_norm(Context& ctx, const Tensor& direction, const Tensor& gain);

/// Which parameters a convolution has besides its weight.
struct ConvolutionExtras {
  bool bias = true;
  bool gain = false;  ///< Turns on weight normalisation: the weight is then the direction for `weight_norm`.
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
