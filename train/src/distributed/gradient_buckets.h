#pragma once

#include <vector>

#include "asr/core/tape.h"
#include "asr/layers/parameters.h"
#include "asr/train/communicator.h"

namespace asr {

/// All-reduces gradients in buckets, last layers first, overlapping with the backward pass, as PyTorch's DDP
/// does. A bucket is a slice of the flat gradient buffer. The buckets and their order depend only on the
/// parameters, so all replicas make the same calls whatever each one has computed.
class GradientBuckets {
 public:
  /// The parameters must already be trainable.
  GradientBuckets(Communicator& peers, const Parameters& parameters);

  /// Makes each bucket's all-reduce start as soon as its gradients are complete. Call it just before the
  /// last backward pass of a step.
  void start_during(Tape& tape);
  /// Starts the remaining all-reduces and waits for all of them. A replica with no utterances starts all
  /// here.
  void finish();

 private:
  struct Bucket {
    Tensor values;
    std::vector<Gradient> members;
    bool complete = false;
  };

  void start_complete_ones();

  Communicator& peers_;
  std::vector<Bucket> buckets_;
  std::size_t started_ = 0;
};

}  // namespace asr
