#include <algorithm>
#include <numeric>

#include "asr/core/check.h"
#include "asr/losses/ctc.h"
#include "asr/losses/tdt.h"
#include "loss_call.h"

namespace asr::python {
namespace {

using Integers = nb::ndarray<const std::int64_t, nb::c_contig, nb::device::cpu>;

std::vector<std::int32_t> narrowed(std::span<const std::int64_t> values, std::string_view name) {
  for (const std::int64_t value : values)
    require(value >= 0 && value < std::numeric_limits<std::int32_t>::max(), "the {} cannot hold {}", name,
            value);
  return {values.begin(), values.end()};
}

// A batch's lengths and transcripts. The targets are padded, [batch, longest], or concatenated.
struct Targets {
  Targets(const Integers& targets, const Integers& frame_counts, const Integers& label_counts)
      : frames(narrowed({frame_counts.data(), frame_counts.size()}, "input lengths")) {
    const std::vector<std::int32_t> counts =
        narrowed({label_counts.data(), label_counts.size()}, "target lengths");
    require(!frames.empty() && counts.size() == frames.size(),
            "there are {} input lengths and {} target lengths; give one of each for every utterance",
            frames.size(), counts.size());
    const bool is_padded = targets.ndim() == 2;
    const Index total = std::reduce(counts.begin(), counts.end(), Index{0});
    require(is_padded ? targets.shape(0) == counts.size() &&
                            std::cmp_greater_equal(targets.shape(1), std::ranges::max(counts))
                      : targets.ndim() == 1 && std::cmp_equal(targets.size(), total),
            "the targets must be padded to [{}, at least {}], or concatenated to [{}]", counts.size(),
            std::ranges::max(counts), total);
    for (const std::int64_t* next = targets.data(); const std::int32_t count : counts) {
      labels.push_back(narrowed({next, next + count}, "targets"));
      positions.push_back(count + 1);
      next += is_padded ? targets.shape(1) : count;
    }
  }

  std::vector<std::int32_t> frames;
  std::vector<std::int32_t> positions;
  std::vector<Labels> labels;
};

// The pruning bounds that a simple loss has chosen, with the lengths that they suit.
struct PruningBounds {
  Band band;
  std::vector<std::int32_t> frames;
  std::vector<std::int32_t> positions;
};

void ctc(LossCall& call, const Targets& targets, Index blank, bool time_major) {
  call.forward([&](Context& ctx, std::span<const Tensor> in) {
    const Lengths frames(ctx, targets.frames);
    return time_major ? time_major_ctc_loss(ctx, in[0], frames, targets.labels, blank)
                      : ctc_loss(ctx, {in[0], frames}, targets.labels, blank);
  });
}

Joint joint_of(Context& ctx, std::span<const Tensor> in, const Targets& targets, bool has_relu) {
  return {{in[0], Lengths(ctx, targets.frames)},
          {in[1], Lengths(ctx, targets.positions)},
          in[2],
          in[3],
          has_relu ? Joint::Activation::relu : Joint::Activation::tanh};
}

// The inputs are the logits, or the joint network's four tensors. An RNN-T has no durations.
void transducer(LossCall& call, const Targets& targets, Index blank, float fast_emit,
                const std::optional<std::vector<Index>>& durations, float sigma, bool has_relu) {
  call.forward([&](Context& ctx, std::span<const Tensor> in) {
    if (in.size() == 1) {
      const Lengths frames(ctx, targets.frames);
      return durations ? tdt_loss(ctx, in[0], frames, targets.labels, *durations, {blank, sigma, fast_emit})
                       : transducer_loss(ctx, in[0], frames, targets.labels, {blank, fast_emit});
    }
    const Joint joint = joint_of(ctx, in, targets, has_relu);
    return durations ? fused_tdt_loss(ctx, joint, targets.labels, *durations, {blank, sigma, fast_emit})
                     : fused_transducer_loss(ctx, joint, targets.labels, {blank, fast_emit});
  });
}

void simple(LossCall& call, const Targets& targets, Index blank, float fast_emit, Index width,
            PruningBounds& bounds) {
  call.forward([&](Context& ctx, std::span<const Tensor> in) {
    const CheapLoss loss = cheap_transducer_loss(ctx, {in[0], Lengths(ctx, targets.frames)},
                                                 {in[1], Lengths(ctx, targets.positions)}, targets.labels,
                                                 width, {blank, fast_emit});
    bounds = {loss.band, targets.frames, targets.positions};
    return loss.losses;
  });
}

void pruned(LossCall& call, const Targets& targets, Index blank, float fast_emit, const PruningBounds& bounds,
            bool has_relu) {
  require(
      bounds.frames == targets.frames && bounds.positions == targets.positions,
      "the pruning bounds were computed for a different batch; take them from simple_rnnt_loss on this one");
  call.forward([&](Context& ctx, std::span<const Tensor> in) {
    return pruned_transducer_loss(ctx, joint_of(ctx, in, targets, has_relu), targets.labels, bounds.band,
                                  {blank, fast_emit});
  });
}

}  // namespace

void bind_losses(nb::module_& module) {
  const auto any = [] { return nb::arg(); };
  nb::class_<Targets>(module, "Targets")
      .def(nb::init<const Integers&, const Integers&, const Integers&>())
      .def_prop_ro("utterances", [](const Targets& targets) { return targets.frames.size(); })
      .def_prop_ro("positions", [](const Targets& targets) { return std::ranges::max(targets.positions); });
  nb::class_<PruningBounds>(module, "PruningBounds").def(nb::init<>());
  nb::class_<LossCall>(module, "LossCall")
      .def(nb::init<const Placement&, const std::vector<FloatArray>&, const std::vector<bool>&,
                    const FloatArray&>())
      .def("ctc", ctc)
      .def("transducer", transducer, any(), any(), any(), nb::arg("durations").none(), any(), any())
      .def("simple", simple)
      .def("pruned", pruned)
      .def("pooled_host_buffer", &LossCall::pooled_host_buffer)
      .def("backward", &LossCall::backward);
  module.def("trim_workspaces", trim_workspaces);
}

}  // namespace asr::python
