#pragma once

#include "asr/models/heads/transducer.h"

namespace asr {

/// Greedy transducer search of whole utterances on a GPU. `frames` come from `TransducerHead::project`. The
/// host waits once for the batch, or with a recurrent predictor once for many rounds.
std::vector<ScoredPath> greedy_transducer_on_gpu(Context& ctx, const TransducerHead& head,
                                                 const Sequence& frames);

}  // namespace asr
