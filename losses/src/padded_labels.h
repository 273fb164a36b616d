#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "asr/core/sequence.h"
#include "asr/losses/labels.h"

namespace asr {

/// Returns the blank's index, which defaults to the last class. Throws, naming `op`, if the blank or a label
/// is out of range, or a label equals the blank.
Index checked_blank(std::string_view op, std::span<const Labels> labels, Index classes,
                    std::optional<Index> blank);

/// A batch's transcripts on the device.
struct PaddedLabels {
  PaddedLabels(Context& ctx, std::span<const Labels> labels);

  Lengths lengths;
  Tensor values;  // i32 [batch, longest]
};

}  // namespace asr
