#pragma once

#include <string_view>

#include "asr/core/sequence.h"

namespace asr {

Sequence relu(Context& ctx, const Sequence& x);
/// ReLU with a ceiling of 20, as in Deep Speech.
Sequence clipped_relu(Context& ctx, const Sequence& x);
Sequence tanh(Context& ctx, const Sequence& x);
Sequence sigmoid(Context& ctx, const Sequence& x);
/// The exact form, with the error function.
Sequence gelu(Context& ctx, const Sequence& x);
Sequence silu(Context& ctx, const Sequence& x);
/// A frame's first half times the sigmoid of its second.
Sequence glu(Context& ctx, const Sequence& x);

Sequence add(Context& ctx, const Sequence& a, const Sequence& b);

/// Acts only while a tape is recording. The mask depends on `ctx.random()`, on `layer`, which should be
/// unique in the network, and on the position in the utterance.
Sequence dropout(Context& ctx, const Sequence& x, float rate, std::string_view layer);

}  // namespace asr
