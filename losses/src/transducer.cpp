#include "asr/kernels/transducer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "asr/core/check.h"
#include "asr/core/tape.h"
#include "asr/kernels/joint.h"
#include "asr/kernels/pruning.h"
#include "asr/kernels/tdt.h"
#include "asr/losses/tdt.h"
#include "asr/losses/transducer.h"
#include "packed_lattices.h"

namespace asr {
namespace {

using kernels::Arcs;
using kernels::Upstream;

Tensor node_pairs(Context& ctx, const PackedLattices& lattices) {
  return Tensor::empty(ctx, {lattices.nodes(), 2});
}

Arcs* arcs_in(const Tensor& pairs) { return static_cast<Arcs*>(pairs.raw()); }

// The options of an RNN-T or a TDT loss. An RNN-T has no durations.
struct LatticeOptions {
  std::optional<Index> blank;
  float fast_emit = 0;
  std::span<const Index> durations;
  float sigma = 0;

  // The number of token classes among a node's `outputs` logits.
  Index tokens(std::string_view op, Index outputs) const {
    require(durations.empty() || outputs > std::ssize(durations),
            "{}: {} logits leave no token class beside {} durations", op, outputs, durations.size());
    return outputs - std::ssize(durations);
  }
};

LatticeOptions rnnt_options(const TransducerOptions& options) { return {options.blank, options.fast_emit}; }

LatticeOptions tdt_options(std::string_view op, std::span<const Index> durations, const TdtOptions& options) {
  constexpr Index longest_duration = 64;
  constexpr Index most = kernels::NodeDurations::max_count;
  require(!durations.empty() && std::ssize(durations) <= most, "{}: there must be 1 to {} durations, not {}",
          op, most, durations.size());
  require(std::ranges::adjacent_find(durations, std::greater_equal()) == durations.end() &&
              durations.front() >= 0 && durations.back() >= 1 && durations.back() <= longest_duration,
          "{}: the durations must increase, from 0 or more to between 1 and {}, but they are {}", op,
          longest_duration, fmt::format("[{}]", fmt::join(durations, ", ")));
  require(options.sigma >= 0 && options.sigma <= 10, "{}: sigma must be from 0 to 10, not {}", op,
          options.sigma);
  return {options.blank, options.fast_emit, durations, options.sigma};
}

// The log-probabilities that a scorer computes for each lattice node.
struct NodeScores {
  NodeScores(Context& ctx, const PackedLattices& lattices, const LatticeOptions& options)
      : arcs(node_pairs(ctx, lattices)),
        durations(options.durations.empty()
                      ? Tensor()
                      : Tensor::empty(ctx, {lattices.nodes(), std::ssize(options.durations)})) {}

  Tensor arcs;
  Tensor durations;  // undefined for an RNN-T
};

kernels::NodeDurations durations_in(const Tensor& values) {
  return values.defined() ? kernels::NodeDurations{values.dim(1), values.data()} : kernels::NodeDurations{};
}

struct Sweep {
  Sweep(Context& ctx, const PackedLattices& lattices, const NodeScores& scores, const LatticeOptions& options,
        bool with_flows)
      : losses(Tensor::empty(ctx, {lattices.view().batch})),
        flows(with_flows ? node_pairs(ctx, lattices) : Tensor()),
        ddurations(scores.durations),
        fast_emit(options.fast_emit) {
    if (options.durations.empty()) {
      launch(ctx,
             kernels::TransducerSweep{lattices.view(), arcs_in(scores.arcs), losses.data(), arcs_in(flows)});
      return;
    }
    const Tensor durations =
        Tensor::from_host(ctx, {std::ssize(options.durations)},
                          std::vector<std::int32_t>(options.durations.begin(), options.durations.end()));
    launch(ctx, kernels::TdtSweep{lattices.view(), arcs_in(scores.arcs), durations.data<std::int32_t>(),
                                  options.durations.back(), options.sigma, fast_emit,
                                  durations_in(ddurations), losses.data(), arcs_in(flows)});
  }

  // Returns the losses. If `tape` is not null, records the scorer's `backward(upstream)` on it for autograd.
  template <class Backward>
  Tensor record(Context& ctx, Tape* tape, const Backward& backward) {
    if (tape == nullptr) return losses;
    const Gradient dlosses = losses.track();
    tape->record({dlosses},
                 [&ctx, dlosses, backward, kept = flows, kept_durations = ddurations, lambda = fast_emit] {
                   backward(Upstream{arcs_in(kept), dlosses.data(ctx), lambda, durations_in(kept_durations)});
                 });
    return losses;
  }

  Tensor losses;
  Tensor flows;
  Tensor ddurations;  // the sweep writes the durations' gradients over their scores
  float fast_emit;
};

void require_sides(const Context& ctx, std::string_view op, const Sequence& frames,
                   const Sequence& positions) {
  require_sequence(ctx, op, frames);
  require_sequence(ctx, op, positions);
  require(positions.batch() == frames.batch() && positions.width() == frames.width() &&
              positions.time() == positions.lengths.longest(),
          "{}: beside frames of shape {}, the predictor's rows must be [{}, longest U + 1, {}], not {}", op,
          frames.values.shape(), frames.batch(), frames.width(), positions.values.shape());
}

void require_positions(std::string_view op, const Sequence& positions, std::span<const Labels> labels) {
  require(std::ssize(labels) == positions.batch(), "{}: {} transcripts for a batch of {}", op, labels.size(),
          positions.batch());
  for (std::size_t row = 0; row < labels.size(); ++row) {
    require(positions.lengths.host()[row] == std::ssize(labels[row]) + 1,
            "{}: utterance {} has {} labels, so it needs {} rows from the predictor, not {}", op, row,
            labels[row].size(), labels[row].size() + 1, positions.lengths.host()[row]);
  }
}

Tensor joint_loss(Context& ctx, std::string_view op, const Joint& joint, std::span<const Labels> labels,
                  const Band& band, const LatticeOptions& options) {
  require_sides(ctx, op, joint.encoded, joint.predicted);
  require_positions(op, joint.predicted, labels);
  const Index classes = joint.bias.elements();
  require_tensor(ctx, op, "the bias", joint.bias, {classes});
  require_tensor(ctx, op, "the weight", joint.weight, {classes, joint.encoded.width()});
  const PackedLattices lattices(ctx, joint.encoded.lengths, joint.encoded.time(), labels,
                                checked_blank(op, labels, options.tokens(op, classes), options.blank), band);
  const auto network = [=] {
    const auto function =
        joint.activation == Joint::Activation::tanh ? kernels::Activation::tanh : kernels::Activation::relu;
    return kernels::JointNetwork{{lattices.view(), joint.encoded.width(), function,
                                  joint.encoded.values.data(), joint.predicted.values.data()},
                                 classes,
                                 joint.weight.data(),
                                 joint.bias.data()};
  };

  const Tensor normalizers = node_pairs(ctx, lattices);
  const NodeScores scores(ctx, lattices, options);
  launch(ctx, kernels::JointArcsForward{network(), normalizers.data(), arcs_in(scores.arcs),
                                        durations_in(scores.durations)});
  Tape* tape = Tape::recording(ctx, {joint.encoded.values, joint.predicted.values, joint.weight, joint.bias});
  Sweep sweep(ctx, lattices, scores, options, tape != nullptr);
  return sweep.record(ctx, tape, [=, &ctx](Upstream upstream) {
    launch(ctx, kernels::JointArcsBackward{
                    network(),
                    normalizers.data(),
                    upstream,
                    {joint.encoded.values.gradient().data(ctx), joint.predicted.values.gradient().data(ctx)},
                    joint.weight.gradient().data(ctx),
                    joint.bias.gradient().data(ctx)});
  });
}

Tensor logit_loss(Context& ctx, std::string_view op, const Tensor& logits, const Lengths& frames,
                  std::span<const Labels> labels, const LatticeOptions& options) {
  const int rank = logits.shape().rank();
  require(rank >= 2 && rank <= 4,
          "{}: the logits must be [nodes, classes] or [batch, time, positions, classes], not {}", op,
          logits.shape());
  require(std::ssize(labels) == frames.batch(), "{}: {} transcripts for a batch of {}", op, labels.size(),
          frames.batch());
  const Index classes = logits.dim(rank - 1);
  const PackedLattices lattices(ctx, frames, frames.longest(), labels,
                                checked_blank(op, labels, options.tokens(op, classes), options.blank));
  kernels::NodePadding padding;
  if (rank == 4) {
    padding = {logits.dim(1), logits.dim(2)};
    require(padding.time >= frames.longest() && padding.positions > lattices.view().longest,
            "{}: logits of shape {} are too small for {} frames and {} labels, which need one more position",
            op, logits.shape(), frames.longest(), lattices.view().longest);
    require_tensor(ctx, op, "the logits", logits, {frames.batch(), padding.time, padding.positions, classes});
  } else {
    require_tensor(ctx, op, "the logits", logits,
                   rank == 2 ? Shape{lattices.nodes(), classes} : Shape{1, lattices.nodes(), classes});
  }

  const Tensor normalizers = node_pairs(ctx, lattices);
  const NodeScores scores(ctx, lattices, options);
  launch(ctx, kernels::LogitArcsForward{lattices.view(), classes, logits.data(), normalizers.data(),
                                        arcs_in(scores.arcs), durations_in(scores.durations), padding});
  Tape* tape = Tape::recording(ctx, {logits});
  Sweep sweep(ctx, lattices, scores, options, tape != nullptr);
  return sweep.record(ctx, tape, [=, &ctx](Upstream upstream) {
    launch(ctx, kernels::LogitArcsBackward{lattices.view(), classes, logits.data(), normalizers.data(),
                                           upstream, logits.gradient().data(ctx), padding});
  });
}

struct CheapSide {
  CheapSide(Context& ctx, const Sequence& given)
      : logits(given),
        peaks(Tensor::empty(ctx, {given.batch(), given.time()})),
        exps(Tensor::empty(ctx, given.values.shape())) {}

  kernels::CheapSide view() const {
    return {kernels::frames_of(logits), logits.values.data(), peaks.data(), exps.data()};
  }

  Sequence logits;
  Tensor peaks;
  Tensor exps;
};

}  // namespace

Tensor fused_transducer_loss(Context& ctx, const Joint& joint, std::span<const Labels> labels,
                             const TransducerOptions& options) {
  return joint_loss(ctx, "fused_transducer_loss", joint, labels, {}, rnnt_options(options));
}

Tensor pruned_transducer_loss(Context& ctx, const Joint& joint, std::span<const Labels> labels,
                              const Band& band, const TransducerOptions& options) {
  constexpr std::string_view op = "pruned_transducer_loss";
  require_sequence(ctx, op, joint.encoded);
  const Shape frames{joint.encoded.batch(), joint.encoded.time()};
  require(
      band.width > 0 && band.starts.defined() && band.starts.shape() == frames &&
          band.starts.device() == ctx.device(),
      "{}: the band needs a width, and starts of shape {} on this device; cheap_transducer_loss gives both",
      op, frames);
  return joint_loss(ctx, op, joint, labels, band, rnnt_options(options));
}

Sequence joint_sum(Context& ctx, const Sequence& encoded, const Sequence& predicted) {
  require_sides(ctx, "joint_sum", encoded, predicted);
  std::vector<Labels> unknown;
  for (const std::int32_t positions : predicted.lengths.host()) {
    require(positions > 0, "joint_sum: the predictor needs a row for the position before any label");
    unknown.emplace_back(positions - 1);
  }
  const PackedLattices lattices(ctx, encoded.lengths, encoded.time(), unknown, 0);
  const kernels::JointInputs inputs{lattices.view(), encoded.width(), kernels::Activation::none,
                                    encoded.values.data(), predicted.values.data()};
  Sequence sums{Tensor::empty(ctx, {1, lattices.nodes(), encoded.width()}),
                Lengths(ctx, {static_cast<std::int32_t>(lattices.nodes())})};
  launch(ctx, kernels::JointSumForward{inputs, sums.values.data()});

  if (Tape* tape = Tape::recording(ctx, {encoded.values, predicted.values})) {
    const Gradient dy = sums.values.track();
    tape->record({dy},
                 [=, &ctx, dencoded = encoded.values.gradient(), dpredicted = predicted.values.gradient()] {
                   launch(ctx, kernels::JointSumBackward{{lattices.view(), inputs.width},
                                                         dy.data(ctx),
                                                         {dencoded.data(ctx), dpredicted.data(ctx)}});
                 });
  }
  return sums;
}

Tensor transducer_loss(Context& ctx, const Tensor& logits, const Lengths& frames,
                       std::span<const Labels> labels, const TransducerOptions& options) {
  return logit_loss(ctx, "transducer_loss", logits, frames, labels, rnnt_options(options));
}

Tensor fused_tdt_loss(Context& ctx, const Joint& joint, std::span<const Labels> labels,
                      std::span<const Index> durations, const TdtOptions& options) {
  constexpr std::string_view op = "fused_tdt_loss";
  return joint_loss(ctx, op, joint, labels, {}, tdt_options(op, durations, options));
}

Tensor tdt_loss(Context& ctx, const Tensor& logits, const Lengths& frames, std::span<const Labels> labels,
                std::span<const Index> durations, const TdtOptions& options) {
  constexpr std::string_view op = "tdt_loss";
  return logit_loss(ctx, op, logits, frames, labels, tdt_options(op, durations, options));
}

CheapLoss cheap_transducer_loss(Context& ctx, const Sequence& acoustic, const Sequence& linguistic,
                                std::span<const Labels> labels, Index band_width,
                                const TransducerOptions& options) {
  constexpr std::string_view op = "cheap_transducer_loss";
  require_sides(ctx, op, acoustic, linguistic);
  require_positions(op, linguistic, labels);
  require(band_width > 0, "{}: a band cannot have {} positions", op, band_width);
  const Index classes = acoustic.width();
  const PackedLattices lattices(ctx, acoustic.lengths, acoustic.time(), labels,
                                checked_blank(op, labels, classes, options.blank));
  const auto joint = [=, heard = CheapSide(ctx, acoustic), expected = CheapSide(ctx, linguistic),
                      sums = Tensor::empty(ctx, {lattices.nodes()})] {
    return kernels::CheapJoint{lattices.view(), classes, heard.view(), expected.view(), sums.data()};
  };

  const NodeScores scores(ctx, lattices, rnnt_options(options));
  launch(ctx, kernels::CheapArcsForward{joint(), arcs_in(scores.arcs)});
  Sweep sweep(ctx, lattices, scores, rnnt_options(options), true);
  const Band band{band_width, Tensor::empty(ctx, {acoustic.batch(), acoustic.time()}, DType::i32)};
  const Tensor widths = Tensor::from_host(ctx, {acoustic.batch()},
                                          PackedLattices::widths(acoustic.lengths, labels, band_width));
  launch(ctx, kernels::ChooseBands{lattices.view(), arcs_in(sweep.flows), widths.data<std::int32_t>(),
                                   band.starts.data<std::int32_t>()});

  const auto backward = [=, &ctx](Upstream upstream) {
    launch(ctx, kernels::CheapArcsBackward{joint(), upstream, acoustic.values.gradient().data(ctx),
                                           linguistic.values.gradient().data(ctx)});
  };
  return {sweep.record(ctx, Tape::recording(ctx, {acoustic.values, linguistic.values}), backward), band};
}

}  // namespace asr
