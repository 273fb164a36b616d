#pragma once

// Ops that only move rows: gathers, embedding lookup and frame stacking.

#include <cstdint>
#include <span>
#include <vector>

#include "asr/core/sequence.h"

namespace asr {

/// Selects rows of `table` [any, width], giving [rows, width]. An index of -1 gives a row of zeros.
Tensor gather_rows(Context& ctx, const Tensor& table, const std::vector<std::int32_t>& rows);

/// Embedding lookup: maps each utterance's tokens to their rows of `table`, which is [vocabulary size,
/// width].
Sequence embed(Context& ctx, const Tensor& table, std::span<const std::vector<std::int32_t>> tokens);

/// Frame stacking: concatenates every `count` consecutive frames, giving ceil(length / count) frames. The
/// last is padded with zeros.
Sequence stack_frames(Context& ctx, const Sequence& x, Index count);

}  // namespace asr
