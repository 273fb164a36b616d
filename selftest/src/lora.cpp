#include <algorithm>
#include <memory>
#include <numeric>

#include "asr/core/tape.h"
#include "asr/layers/fused.h"
#include "asr/selftest/catalog.h"

namespace asr::selftest {

// The reference merges the adapter into the weight, which the kernels never do.
Case lora(const Frames& lengths, Index inputs, Index outputs, Index rank) {
  std::vector arrays{random_sequence("x", lengths, inputs), random_input("weight", {outputs, inputs}),
                     random_input("bias", {outputs}), random_input("down", {rank, inputs}),
                     random_input("up", {outputs, rank}, 0.5F)};
  arrays[1].differentiable = false;
  const auto run = [=](Context& ctx, const std::vector<Tensor>& in) {
    const auto adapter = std::make_shared<const std::array<Weight, 2>>(std::array<Weight, 2>{in[3], in[4]});
    if (ctx.tape() != nullptr) ctx.tape()->record({}, [adapter] {});  // keeps it alive for the backward pass
    const Weight weight(in[1], {&adapter->front(), &adapter->back()});
    return std::vector{linear_in_f32(ctx, {in[0], Lengths(ctx, lengths)}, weight, in[2]).values};
  };
  const auto reference = [=](const std::vector<Doubles>& in) {
    Doubles merged = in[1];
    for (Index i = 0; i < outputs * inputs; ++i) {
      for (Index k = 0; k < rank; ++k)
        merged[i] += in[4][(i / inputs * rank) + k] * in[3][(k * inputs) + (i % inputs)];
    }
    const Index time = std::ranges::max(lengths);
    Doubles y(lengths.size() * time * outputs);
    for (Index i = 0; i < std::ssize(y); ++i) {
      const Index row = i / outputs;
      const double* x = &in[0][row * inputs];
      if (row % time < lengths[row / time])
        y[i] = std::inner_product(x, x + inputs, &merged[i % outputs * inputs], in[2][i % outputs]);
    }
    return std::vector<Doubles>{y};
  };
  const double frames = std::accumulate(lengths.begin(), lengths.end(), 0.0);
  return {.inputs = arrays,
          .run = run,
          .reference = reference,
          .flops = frames * static_cast<double>((4 * inputs * outputs) + (6 * rank * (inputs + outputs)))};
}

}  // namespace asr::selftest
