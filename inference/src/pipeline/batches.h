#pragma once

#include <functional>

#include "asr/core/function_ref.h"
#include "asr/data/batch_plan.h"
#include "pipeline/window_reader.h"

namespace asr {

/// Work that needs only the host, and so can run while a GPU encodes the next batch. It may be empty.
using HostWork = std::function<void()>;
/// Takes one batch: each row's `utterance` is its chunk's index in the window, and `frames` is the output of
/// `Head::project`.
using BatchVisitor = FunctionRef<HostWork(std::span<const Example> batch, const Sequence& frames)>;

/// Runs the model over a window's chunks in batches of similar length, skipping digital silence. A batch that
/// runs out of memory or gives NaN scores, also in `visit` or its host work, is retried in halves. A chunk
/// that fails even alone gets an `error`. `beam` is that of the search that `visit` runs.
void for_each_batch(Context& ctx, const Model& model, AudioWindow& window, BatchVisitor visit,
                    const std::stop_token& stop, int beam = 1);

}  // namespace asr
