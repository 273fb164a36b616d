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
  Index tokens;         // the token classes. A TDT's durations follow them, and then any padding.
  NodePadding padding{};

  /// The frame at which `values`, and their gradient, hold this node.
  template <int N>
  __device__ Frame<N> locate(const Frame<N>& frame) const {
    return padding.is_padded() ? frame.at_row(padding.row_of(lattices.node_at(first + frame.row))) : frame;
  }

  template <int N>
  __device__ Pack<N> load(FramePlace<N> at) const {
    return bias != nullptr ? at.load(values) + at.column.load(bias) : at.load(values);
  }
  /// Like `load`, but gives probability zero to every class that is not a token.
  template <int N>
  __device__ Pack<N> load_tokens(FramePlace<N> at) const {
    Pack<N> pack = load(at);
    if (at.column.offset + N <= tokens) return pack;
    for (int lane = 0; lane < N; ++lane) {
      if (at.column.offset + lane >= tokens) pack.lanes[lane] = -INFINITY;
    }
    return pack;
  }
};

struct ScoreNodes {
  NodeLogits logits;
  Normalizer* normalizers;
  Arcs* arcs;
  NodeDurations durations;

  __device__ void operator()(const auto& frame) const {
    const auto stored = logits.locate(frame);
    const Normalizer log_probability = normalizer_of(stored, [&](auto at) { return logits.load_tokens(at); });
    const auto logit = [&](Index k) {
      return logits.load(FramePlace<1>{{(stored.row * frame.width) + k}, {k}}).lanes[0];
    };
    const Index index = logits.first + frame.row;
    if (durations.count > 0 && threadIdx.x < warp_size)
      score_durations(index, threadIdx.x < durations.count ? logit(logits.tokens + threadIdx.x) : -INFINITY);
    if (!frame.leads()) return;
    const auto of = [&](Index k) { return log_probability(logit(k)); };
    const Index label = logits.lattices.label_of(logits.lattices.node_at(index));
    normalizers[index] = log_probability;
    arcs[index] = {of(logits.lattices.blank), label >= 0 ? of(label) : wide_zero_exponent};
  }

  /// Stores the log-softmax of a node's duration logits. A whole warp calls it, with one logit in each lane.
  __device__ void score_durations(Index index, float logit) const {
    static_assert(NodeDurations::max_count <= warp_size);
    const float shifted = logit - reduce_in_warp(logit, Max());
    const float log_sum = logf(reduce_in_warp(expf(shifted), Sum()));
    if (threadIdx.x < durations.count) durations.of(index)[threadIdx.x] = shifted - log_sum;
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
    const Frame<N> stored = logits.locate(frame);
    if (!upstream.matters(index)) {
      stored.for_each([&](auto at) { at.clear(dlogits); });
      return;
    }
    const Node node = logits.lattices.node_at(index);
    const Index label = logits.lattices.label_of(node);
    const Arcs weights = upstream.weights(index, node.utterance);
    const Normalizer log_probability = normalizers[index];
    stored.for_each([&](auto at) {
      Pack<N> pack = logits.load(at);
      for (int lane = 0; lane < N; ++lane) {
        const Index k = at.column.offset + lane;
        pack.lanes[lane] = (expf(log_probability(pack.lanes[lane])) * (weights.blank + weights.label)) -
                           (k == logits.lattices.blank ? weights.blank : 0) -
                           (k == label ? weights.label : 0);
      }
      if (at.column.offset + N > logits.tokens) put_durations(index, node, at.column, pack);
      at.write(dlogits, pack);
    });
  }

  /// Overwrites the lanes after the token classes with the durations' gradients, and those of padding with 0.
  template <int N>
  __device__ void put_durations(Index index, Node node, Place<N> column, Pack<N>& pack) const {
    const NodeDurations& ddurations = upstream.ddurations;
    for (int lane = 0; lane < N; ++lane) {
      const Index i = column.offset + lane - logits.tokens;
      if (i >= 0)
        pack.lanes[lane] =
            i < ddurations.count ? upstream.dlosses[node.utterance] * ddurations.of(index)[i] : 0;
    }
  }
};

}  // namespace asr::kernels::cuda
