#pragma once

// Greedy search on a GPU. The host waits once for a batch, or with a recurrent predictor once in 16 rounds.

#include "asr/decoder/path.h"
#include "asr/models/transducer.h"

namespace asr {

std::vector<ScoredPath> search_ctc_on_gpu(Context& ctx, const Sequence& logits);

class TransducerGpuSearch {
 public:
  TransducerGpuSearch(Context& ctx, const Transducer& model, const Sequence& encoded);

  std::vector<ScoredPath> run() const;

 private:
  std::vector<ScoredPath> run_stateless() const;
  std::vector<ScoredPath> run_recurrent() const;
  /// The predictor's next output, projected, for each row's token. Rows whose token is -1 give nothing of
  /// use.
  Tensor predict(const Tensor& tokens, const Lengths& ones, std::span<LstmState> carried) const;

  Context& ctx_;
  const Transducer& model_;
  Sequence frames_;  // projected to the joint
};

}  // namespace asr
