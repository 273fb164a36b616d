#pragma once

#include <vector>

#include "asr/core/tape.h"
#include "asr/layers/parameters.h"
#include "asr/train/communicator.h"

namespace asr {

/// Sums the towers' gradients in slices of the flat buffer, last layers first, while the backward pass goes
/// on. Slices and order depend on the parameters alone, so towers stay in step whatever each has computed.
class GradientBuckets {
 public:
  /// The parameters are already trainable.
  GradientBuckets(Communicator& peers, const Parameters& parameters);

  /// For the last backward pass of a step, just before it: each sum starts once its gradients are complete.
  void start_during(Tape& tape);
  /// Starts the rest, which for an idle tower is all, and waits.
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
