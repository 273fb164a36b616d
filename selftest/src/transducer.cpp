#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "asr/core/units.h"
#include "asr/layers/linear.h"
#include "asr/losses/tdt.h"
#include "asr/selftest/catalog.h"
#include "asr/selftest/log_space.h"

namespace asr::selftest {
namespace {

using Inputs = std::vector<Doubles>;
/// Fills a node's logits, or returns false if the node is pruned.
using Scorer = std::function<bool(Index utterance, Index t, Index u, Doubles& logits)>;

// The textbook RNN-T recursion, in log space, one frame at a time.
Doubles losses_of(const TransducerSize& size, const Scorer& score) {
  const Index blank = size.blank.value_or(size.classes - 1);
  Doubles losses;
  Doubles logits(size.classes);
  for (Index b = 0; b < std::ssize(size.lengths); ++b) {
    const Labels& labels = size.labels[b];
    Doubles alpha{0};
    alpha.resize(labels.size() + 1, impossible);
    for (Index t = 0; t < size.lengths[b]; ++t) {
      for (Index u = 0; u <= std::ssize(labels); ++u) {
        if (!score(b, t, u, logits)) {
          alpha[u] = impossible;
          continue;
        }
        const double total = std::accumulate(logits.begin(), logits.end(), impossible, log_add);
        if (u < std::ssize(labels))
          alpha[u + 1] = log_add(alpha[u + 1], alpha[u] + logits[labels[u]] - total);
        alpha[u] += logits[blank] - total;
      }
    }
    losses.push_back(-alpha.back());
  }
  return losses;
}

// One utterance's TDT loss by the textbook recursion, in log space, one node at a time.
double tdt_loss_of(const TransducerSize& size, const TdtSize& tdt, Index b, const Scorer& score) {
  const Labels& labels = size.labels[b];
  const Index frames = size.lengths[b];
  const Index count = std::ssize(labels);
  Doubles logits(size.classes + tdt.durations.size());
  std::vector<Doubles> alpha(frames + 1, Doubles(count + 1, impossible));
  alpha[0][0] = 0;
  for (Index node = 0; node < frames * (count + 1); ++node) {
    const Index t = node / (count + 1);
    const Index u = node % (count + 1);
    score(b, t, u, logits);
    const auto split = logits.begin() + size.classes;
    const double totals = std::accumulate(logits.begin(), split, impossible, log_add) +
                          std::accumulate(split, logits.end(), impossible, log_add) + tdt.sigma;
    for (Index i = 0; i < std::ssize(tdt.durations); ++i) {
      const Index next = t + tdt.durations[i];
      const double before = alpha[t][u] + split[i] - totals;
      if (next > t && next <= frames)
        alpha[next][u] = log_add(alpha[next][u], before + logits[size.blank.value_or(size.classes - 1)]);
      if (u < count && next < frames)
        alpha[next][u + 1] = log_add(alpha[next][u + 1], before + logits[labels[u]]);
    }
  }
  return -alpha[frames][count];
}

Doubles tdt_losses_of(const TransducerSize& size, const TdtSize& tdt, const Scorer& score) {
  Doubles losses(size.lengths.size());
  for (Index b = 0; b < std::ssize(losses); ++b) losses[b] = tdt_loss_of(size, tdt, b, score);
  return losses;
}

// The size of an RNN-T that has as many logits as this TDT.
TransducerSize with_durations(TransducerSize size, const TdtSize& tdt) {
  size.classes += std::ssize(tdt.durations);
  return size;
}

Frames positions_of(const TransducerSize& size) {
  Frames positions;
  for (const Labels& labels : size.labels) positions.push_back(static_cast<std::int32_t>(labels.size() + 1));
  return positions;
}

double nodes_of(const TransducerSize& size) {
  return std::inner_product(size.lengths.begin(), size.lengths.end(), positions_of(size).begin(), 0.0);
}

// The encoder's and the predictor's inputs to a joint network, which are a case's first two inputs.
class Sides {
 public:
  Sides(const TransducerSize& size, Index width)
      : frames_(size.lengths), positions_(positions_of(size)), width_(width) {}

  std::vector<Input> inputs(float spread) const {
    return {random_sequence("encoded", frames_, width_, spread),
            random_sequence("predicted", positions_, width_, spread)};
  }
  Sequence encoded(Context& ctx, const std::vector<Tensor>& in) const {
    return {in[0], Lengths(ctx, frames_)};
  }
  Sequence predicted(Context& ctx, const std::vector<Tensor>& in) const {
    return {in[1], Lengths(ctx, positions_)};
  }

  Doubles sum(const Inputs& in, Index b, Index t, Index u) const {
    const double* frame = &in[0][((b * time_) + t) * width_];
    Doubles sums(width_);
    std::transform(frame, frame + width_, &in[1][((b * rows_) + u) * width_], sums.begin(), std::plus());
    return sums;
  }

 private:
  Frames frames_;
  Frames positions_;
  Index width_;
  Index time_ = std::ranges::max(frames_);
  Index rows_ = std::ranges::max(positions_);
};

// A pruning band along the straight line from the first lattice node to the last.
struct StraightBand {
  StraightBand(const TransducerSize& size, Index asked)
      : time(std::ranges::max(size.lengths)), starts(size.lengths.size() * time) {
    for (Index b = 0; b < std::ssize(size.lengths); ++b) {
      const Index frames = std::max(size.lengths[b], 1);
      const Index labels = std::ssize(size.labels[b]);
      widths.push_back(std::min(labels + 1, std::max(asked, 1 + divide_up(labels, frames))));
      for (Index t = 0; t < frames; ++t) {
        starts[(b * time) + t] =
            static_cast<std::int32_t>(t * (labels + 1 - widths[b]) / std::max<Index>(frames - 1, 1));
      }
    }
  }

  bool keeps(Index b, Index t, Index u) const {
    return u >= starts[(b * time) + t] && u < starts[(b * time) + t] + widths[b];
  }

  Index time;
  Frames starts;
  std::vector<Index> widths;
};

void apply_joint(const JointSize& joint, const Inputs& in, Doubles hidden, Doubles& logits) {
  for (double& value : hidden)
    value = joint.activation == Joint::Activation::tanh ? std::tanh(value) : std::max(value, 0.0);
  for (std::size_t k = 0; k < logits.size(); ++k)
    logits[k] = std::inner_product(hidden.begin(), hidden.end(), &in[2][k * joint.width], in[3][k]);
}

}  // namespace

Case plain_transducer(const TransducerSize& size) {
  return {.inputs = {random_input("logits", {static_cast<Index>(nodes_of(size)), size.classes}, size.spread)},
          .run =
              [=](Context& ctx, const std::vector<Tensor>& in) {
                return std::vector{
                    transducer_loss(ctx, in[0], Lengths(ctx, size.lengths), size.labels, {size.blank})};
              },
          .reference =
              [=](const Inputs& in) {
                const double* next = in[0].data();  // the reference visits the nodes in their packed order
                return Inputs{losses_of(size, [&](Index, Index, Index, Doubles& logits) {
                  std::copy_n(std::exchange(next, next + size.classes), size.classes, logits.begin());
                  return true;
                })};
              },
          .bytes = 4 * 3 * nodes_of(size) * static_cast<double>(size.classes)};
}

Case joint_sum(const TransducerSize& size) {
  const Sides sides(size, size.classes);
  return {
      .inputs = sides.inputs(1),
      .run =
          [=](Context& ctx, const std::vector<Tensor>& in) {
            return std::vector{asr::joint_sum(ctx, sides.encoded(ctx, in), sides.predicted(ctx, in)).values};
          },
      .reference =
          [=](const Inputs& in) {
            Doubles all;
            for (Index b = 0; b < std::ssize(size.lengths); ++b) {
              const Index positions = std::ssize(size.labels[b]) + 1;
              for (Index node = 0; node < size.lengths[b] * positions; ++node) {
                std::ranges::copy(sides.sum(in, b, node / positions, node % positions),
                                  std::back_inserter(all));
              }
            }
            return Inputs{all};
          },
      .bytes = 4 * 2 * nodes_of(size) * static_cast<double>(size.classes)};
}

Case cheap_transducer(const TransducerSize& size) {
  const Sides sides(size, size.classes);
  return {
      .inputs = sides.inputs(size.spread),
      .run =
          [=](Context& ctx, const std::vector<Tensor>& in) {
            return std::vector{cheap_transducer_loss(ctx, sides.encoded(ctx, in), sides.predicted(ctx, in),
                                                     size.labels, 3, {size.blank})
                                   .losses};
          },
      .reference =
          [=](const Inputs& in) {
            return Inputs{losses_of(size, [&](Index b, Index t, Index u, Doubles& logits) {
              logits = sides.sum(in, b, t, u);
              return true;
            })};
          },
      .bytes = 4 * 6 * nodes_of(size)};
}

Case joint_transducer(const TransducerSize& size, const JointSize& joint) {
  const Sides sides(size, joint.width);
  const StraightBand band(size, joint.band);
  std::vector<Input> inputs = sides.inputs(1);
  inputs.push_back(random_input("weight", {size.classes, joint.width},
                                size.spread / std::sqrt(static_cast<float>(joint.width))));
  inputs.push_back(random_input("bias", {size.classes}));
  return {.inputs = inputs,
          .run =
              [=](Context& ctx, const std::vector<Tensor>& in) {
                const Joint network{sides.encoded(ctx, in), sides.predicted(ctx, in), in[2], in[3],
                                    joint.activation};
                if (joint.band == 0)
                  return std::vector{fused_transducer_loss(ctx, network, size.labels, {size.blank})};
                const Tensor starts =
                    Tensor::from_host(ctx, {std::ssize(size.lengths), band.time}, band.starts);
                return std::vector{
                    pruned_transducer_loss(ctx, network, size.labels, {joint.band, starts}, {size.blank})};
              },
          .reference =
              [=](const Inputs& in) {
                return Inputs{losses_of(size, [&](Index b, Index t, Index u, Doubles& logits) {
                  if (joint.band > 0 && !band.keeps(b, t, u)) return false;
                  apply_joint(joint, in, sides.sum(in, b, t, u), logits);
                  return true;
                })};
              },
          .flops = 3 * 2 * nodes_of(size) * static_cast<double>(size.classes * joint.width)};
}

Case pruned_transducer_step(const TransducerSize& size, const JointSize& joint) {
  const Sides sides(size, joint.width);
  Case step = joint_transducer(size, {joint.width, joint.activation});
  for (const char* head : {"acoustic", "linguistic"}) {
    step.inputs.push_back(
        random_input(head, {size.classes, joint.width}, 1 / std::sqrt(static_cast<float>(joint.width))));
  }
  step.run = [=](Context& ctx, const std::vector<Tensor>& in) {
    const Joint network{sides.encoded(ctx, in), sides.predicted(ctx, in), in[2], in[3], joint.activation};
    const CheapLoss cheap =
        cheap_transducer_loss(ctx, linear(ctx, network.encoded, in[4]), linear(ctx, network.predicted, in[5]),
                              size.labels, joint.band);
    return std::vector{pruned_transducer_loss(ctx, network, size.labels, cheap.band), cheap.losses};
  };
  step.reference = [=, exact = step.reference](const Inputs& in) {
    const Index time = std::ranges::max(size.lengths);
    const Index rows = std::ranges::max(positions_of(size));
    const auto project = [&](Index side, Index row, Index k) {
      const double* weights = &in[4 + side][k * joint.width];
      return std::inner_product(weights, weights + joint.width, &in[side][row * joint.width], 0.0);
    };
    return Inputs{exact(in)[0], losses_of(size, [&](Index b, Index t, Index u, Doubles& logits) {
                    for (Index k = 0; k < size.classes; ++k)
                      logits[k] = project(0, (b * time) + t, k) + project(1, (b * rows) + u, k);
                    return true;
                  })};
  };
  const double frames = std::accumulate(size.lengths.begin(), size.lengths.end(), 0.0);
  step.flops = 3 * 2 * static_cast<double>(size.classes) *
               ((frames * static_cast<double>((joint.band + 1) * joint.width)) + nodes_of(size));
  return step;
}

Case plain_tdt(const TransducerSize& size, const TdtSize& tdt) {
  Case loss = plain_transducer(with_durations(size, tdt));
  loss.run = [=](Context& ctx, const std::vector<Tensor>& in) {
    return std::vector{tdt_loss(ctx, in[0], Lengths(ctx, size.lengths), size.labels, tdt.durations,
                                {size.blank, tdt.sigma})};
  };
  loss.reference = [=](const Inputs& in) {
    const double* next = in[0].data();  // the reference visits the nodes in their packed order
    return Inputs{tdt_losses_of(size, tdt, [&](Index, Index, Index, Doubles& logits) {
      std::copy_n(std::exchange(next, next + logits.size()), logits.size(), logits.begin());
      return true;
    })};
  };
  return loss;
}

Case joint_tdt(const TransducerSize& size, const JointSize& joint, const TdtSize& tdt) {
  const Sides sides(size, joint.width);
  Case loss = joint_transducer(with_durations(size, tdt), joint);
  loss.run = [=](Context& ctx, const std::vector<Tensor>& in) {
    const Joint network{sides.encoded(ctx, in), sides.predicted(ctx, in), in[2], in[3], joint.activation};
    return std::vector{fused_tdt_loss(ctx, network, size.labels, tdt.durations, {size.blank, tdt.sigma})};
  };
  loss.reference = [=](const Inputs& in) {
    return Inputs{tdt_losses_of(size, tdt, [&](Index b, Index t, Index u, Doubles& logits) {
      apply_joint(joint, in, sides.sum(in, b, t, u), logits);
      return true;
    })};
  };
  return loss;
}

}  // namespace asr::selftest
