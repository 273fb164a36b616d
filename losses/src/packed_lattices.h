#pragma once

#include "asr/kernels/lattices.h"
#include "asr/losses/transducer.h"
#include "padded_labels.h"

namespace asr {

/// Owns the arrays that `kernels::Lattices` points to. Copies are cheap.
class PackedLattices {
 public:
  /// `time` is the padded number of frames. A band of width 0 means no pruning.
  PackedLattices(Context& ctx, Lengths frames, Index time, std::span<const Labels> labels, Index blank,
                 const Band& band = {});

  /// For each utterance, how many label positions its frames keep after pruning.
  static std::vector<std::int32_t> widths(const Lengths& frames, std::span<const Labels> labels,
                                          Index band_width);

  Index nodes() const { return nodes_; }
  kernels::Lattices view() const;

 private:
  Lengths frames_;
  Index time_;
  PaddedLabels labels_;
  Index blank_;
  Index nodes_;
  Tensor widths_;
  Tensor offsets_;
  Tensor starts_;
};

}  // namespace asr
