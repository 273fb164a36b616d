#pragma once

#include <string_view>

#include "asr/core/sequence.h"

namespace asr {

Sequence relu(Context& ctx, const Sequence& x);
/// ReLU with a ceiling of 20, as in Deep Speech.
Sequence clipped_relu(Context& ctx, const Sequence& x);
Sequence tanh(Context& ctx, const Sequence& x);
Sequence sigmoid(Context& ctx, const Sequence& x);
/// The exact GELU, with the error function rather than the tanh approximation.
Sequence gelu(Context& ctx, const Sequence& x);
Sequence silu(Context& ctx, const Sequence& x);
/// Gated linear unit: the first half of each frame times the sigmoid of its second half.
Sequence glu(Context& ctx, const Sequence& x);

Sequence add(Context& ctx, const Sequence& a, const Sequence& b);

/// Dropout, which is active only in training, while an autograd tape is recording. The mask depends on
/// `ctx.random()`, on `layer` (a name that should be unique in the network) and on the position in the
/// utterance.
Sequence dropout(Context& ctx, const Sequence& x, float rate, std::string_view layer);

}  // namespace asr
