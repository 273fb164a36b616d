#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "asr/core/tensor.h"

namespace asr {

/// The unpadded length of each row of a batch, stored on both the host and the device.
class Lengths {
 public:
  Lengths() = default;
  Lengths(Context& ctx, std::vector<std::int32_t> lengths);

  Index batch() const { return static_cast<Index>(host_.size()); }
  Index longest() const;
  std::span<const std::int32_t> host() const { return host_; }
  const Tensor& device() const { return device_; }

  bool operator==(const Lengths& other) const { return host_ == other.host_; }

 private:
  std::vector<std::int32_t> host_;
  Tensor device_;
};

/// A padded batch of variable-length sequences. Ops never read the padding, and write zeros to it.
struct Sequence {
  Tensor values;  ///< An f32 tensor of shape [batch, time, width].
  Lengths lengths;

  /// Pads utterances, each of shape [frames, width], into one batch on the context's device.
  static Sequence from_host(Context& ctx, std::span<const std::vector<float>> utterances, Index width);

  Index batch() const { return values.dim(0); }
  Index time() const { return values.dim(1); }
  Index width() const { return values.dim(2); }
};

}  // namespace asr
