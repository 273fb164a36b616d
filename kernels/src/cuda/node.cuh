#pragma once

// Converts a transducer lattice node's logits to arc log-probabilities, and computes their gradient. Each
// "frame" of these kernels is one node, counted from `first`.

#include "asr/kernels/lattices.h"
#include "cuda/softmax.cuh"

namespace asr::kernels::cuda {

struct NodeLogits {
  Lattices lattices;
  Index first;
  const float* values;  // [frames, classes]
  const float* bias;    // [classes], still to be added to the logits; null if there is none

  template <int N>
  __device__ Pack<N> load(FramePlace<N> at) const {
    return bias != nullptr ? at.load(values) + at.column.load(bias) : at.load(values);
  }
};

struct ScoreNodes {
  NodeLogits logits;
  Normalizer* normalizers;
  Arcs* arcs;

  __device__ void operator()(const auto& frame) const {
    const Normalizer log_probability = normalizer_of(frame, [&](auto at) { return logits.load(at); });
    if (!frame.leads()) return;
    const auto of = [&](Index k) {
      return log_probability(logits.load(FramePlace<1>{{(frame.row * frame.width) + k}, {k}}).lanes[0]);
    };
    const Index index = logits.first + frame.row;
    const Index label = logits.lattices.label_of(logits.lattices.node_at(index));
    normalizers[index] = log_probability;
    arcs[index] = {of(logits.lattices.blank), label >= 0 ? of(label) : wide_zero_exponent};
  }
};

struct DifferentiateNodes {
  NodeLogits logits;
  const Normalizer* normalizers;
  Upstream upstream;
  OutputView dlogits;  // [frames, classes]

  template <int N>
  __device__ void operator()(const Frame<N>& frame) const {
    const Index index = logits.first + frame.row;
    if (!upstream.matters(index)) {
      frame.for_each([&](auto at) { at.clear(dlogits); });
      return;
    }
    const Node node = logits.lattices.node_at(index);
    const Index label = logits.lattices.label_of(node);
    const Arcs weights = upstream.weights(index, node.utterance);
    const Normalizer log_probability = normalizers[index];
    frame.for_each([&](auto at) {
      Pack<N> pack = logits.load(at);
      for (int lane = 0; lane < N; ++lane) {
        const Index k = at.column.offset + lane;
        pack.lanes[lane] = (expf(log_probability(pack.lanes[lane])) * (weights.blank + weights.label)) -
                           (k == logits.lattices.blank ? weights.blank : 0) -
                           (k == label ? weights.label : 0);
      }
      at.write(dlogits, pack);
    });
  }
};

}  // namespace asr::kernels::cuda
