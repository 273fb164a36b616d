#pragma once

// Ops that only move rows.

#include <cstdint>
#include <span>
#include <vector>

#include "asr/core/sequence.h"

namespace asr {

/// The named rows of `table`, [any, width], as [rows, width]; -1 gives zeros.
Tensor gather_rows(Context& ctx, const Tensor& table, const std::vector<std::int32_t>& rows);

/// Each token's row of `table`, [tokens, width].
Sequence embed(Context& ctx, const Tensor& table, std::span<const std::vector<std::int32_t>> tokens);

/// Joins each `count` neighbouring frames into one, giving ceil(length / count); zeros complete the last.
Sequence stack_frames(Context& ctx, const Sequence& x, Index count);

}  // namespace asr
