#include "asr/losses/transducer.h"

#include <array>
#include <bit>
#include <limits>

#include "asr/core/random.h"
#include "asr/core/tape.h"
#include "asr/selftest/catalog.h"
#include "support/catch.h"
#include "support/machine.h"

namespace asr::test {
namespace {

using Floats = std::vector<float>;

constexpr Index classes = 3;
constexpr Index blank = classes - 1;
constexpr float infinity = std::numeric_limits<float>::infinity();

struct Result {
  double loss;
  std::vector<double> dacoustic;
  std::vector<double> dlinguistic;
};

// A transducer problem whose logits are acoustic[t] + linguistic[u], which every transducer loss can express.
struct Problem {
  Problem(Index frame_count, Labels wanted, float spread) : frames(frame_count), labels(std::move(wanted)) {
    acoustic = selftest::random_input("acoustic", {frames, classes}, spread).values;
    linguistic = selftest::random_input("linguistic", {std::ssize(labels) + 1, classes}, spread).values;
    for (float& logit : acoustic) logit += 2 * spread;  // positive, so that the joint's ReLU changes nothing
  }

  long double probability(Index t, Index u, Index k) const {
    const auto weight = [&](Index c) {
      return std::exp(static_cast<long double>(acoustic[(t * classes) + c] + linguistic[(u * classes) + c]));
    };
    return weight(k) / (weight(0) + weight(1) + weight(2));
  }

  Index frames;
  Labels labels;
  Floats acoustic;
  Floats linguistic;
};

struct Alignment {
  std::vector<std::array<Index, 3>> arcs;  // each arc's frame, label position and class
  long double probability = 1;
};

// Every alignment: each interleaving of blanks and labels that ends with a blank.
std::vector<Alignment> alignments_of(const Problem& problem) {
  const Index moves = problem.frames + std::ssize(problem.labels);
  std::vector<Alignment> all;
  for (unsigned writes = 0; writes < 1U << (moves - 1); ++writes) {
    if (std::popcount(writes) != std::ssize(problem.labels)) continue;
    Alignment& path = all.emplace_back();
    for (Index t = 0, u = 0; t + u < moves;) {
      const Index taken = (writes >> (t + u)) % 2 == 1 ? problem.labels[u] : blank;
      path.arcs.push_back({t, u, taken});
      path.probability *= problem.probability(t, u, taken);
      ++(taken == blank ? t : u);
    }
  }
  return all;
}

// The transducer loss by its definition: a sum over all alignments.
Result enumerate_paths(const Problem& problem, double fast_emit = 0) {
  const std::vector<Alignment> paths = alignments_of(problem);
  long double total = 0;
  for (const Alignment& path : paths) total += path.probability;
  Result result{static_cast<double>(-std::log(total)), std::vector<double>(problem.acoustic.size()),
                std::vector<double>(problem.linguistic.size())};
  for (const Alignment& path : paths) {
    for (const auto& [t, u, taken] : path.arcs) {
      const long double weight = path.probability / total * (taken == blank ? 1 : 1 + fast_emit);
      for (Index k = 0; k < classes; ++k) {
        const auto slope =
            static_cast<double>(weight * (problem.probability(t, u, k) - (k == taken ? 1 : 0)));
        result.dacoustic[(t * classes) + k] += slope;
        result.dlinguistic[(u * classes) + k] += slope;
      }
    }
  }
  return result;
}

enum class Kind : std::uint8_t { plain, fused, cheap, pruned };

Tensor losses_of(Context& ctx, Kind kind, const Sequence& acoustic, const Sequence& linguistic,
                 const std::vector<Labels>& labels, const TransducerOptions& options, Index band_width) {
  if (kind == Kind::plain)
    return transducer_loss(ctx, joint_sum(ctx, acoustic, linguistic).values, acoustic.lengths, labels,
                           options);
  const Joint identity{acoustic, linguistic,
                       Tensor::from_host(ctx, {classes, classes}, Floats{1, 0, 0, 0, 1, 0, 0, 0, 1}),
                       Tensor::zeros(ctx, {classes}), Joint::Activation::relu};
  if (kind == Kind::fused) return fused_transducer_loss(ctx, identity, labels, options);
  const CheapLoss cheap = cheap_transducer_loss(ctx, acoustic, linguistic, labels, band_width, options);
  return kind == Kind::cheap ? cheap.losses
                             : pruned_transducer_loss(ctx, identity, labels, cheap.band, options);
}

Result compute(Context& ctx, const Problem& problem, Kind kind, float fast_emit = 0, Index band_width = 99) {
  Sequence acoustic = Sequence::from_host(ctx, std::vector<Floats>{problem.acoustic}, classes);
  Sequence linguistic = Sequence::from_host(ctx, std::vector<Floats>{problem.linguistic}, classes);
  const auto run = [&] {
    return losses_of(ctx, kind, acoustic, linguistic, {problem.labels}, {.fast_emit = fast_emit}, band_width);
  };
  const float without_tape = run().to_host(ctx)[0];
  Tape tape(ctx);
  const Gradient dacoustic = acoustic.values.track();
  const Gradient dlinguistic = linguistic.values.track();
  const Tensor losses = run();
  tape.backward(losses);
  const float loss = losses.to_host(ctx)[0];
  CHECK((loss == without_tape || (std::isnan(loss) && std::isnan(without_tape))));
  const auto doubles = [&](const Gradient& gradient) {
    const Floats values = gradient.tensor(ctx).to_host(ctx);
    return std::vector<double>(values.begin(), values.end());
  };
  return {loss, doubles(dacoustic), doubles(dlinguistic)};
}

void compare(Context& ctx, const Problem& problem, Kind kind, float fast_emit = 0) {
  const Result expected = enumerate_paths(problem, fast_emit);
  const Result actual = compute(ctx, problem, kind, fast_emit);
  CAPTURE(problem.frames, problem.labels, static_cast<int>(kind), actual.loss, expected.loss);
  CHECK(std::abs(actual.loss - expected.loss) < 2e-6 * (1 + expected.loss));
  CHECK(largest_difference(actual.dacoustic, expected.dacoustic) < 5e-5);
  CHECK(largest_difference(actual.dlinguistic, expected.dlinguistic) < 5e-5);
}

constexpr std::array all_kinds{Kind::plain, Kind::fused, Kind::cheap, Kind::pruned};

}  // namespace

TEST_CASE("Each transducer loss equals the sum over enumerated paths", "[transducer]") {
  for_each_variant([] {
    Context ctx(tested_device(), strict());
    for (const Labels& labels : std::vector<Labels>{{}, {0}, {1, 1}, {0, 1, 0}, {1, 0, 0, 1, 1, 0}}) {
      for (const Index frames : {1, 2, 5}) {
        for (const Kind kind : all_kinds) compare(ctx, {frames, labels, 2}, kind);
        for (const Kind kind : {Kind::plain, Kind::fused})
          compare(ctx, {frames, labels, 75}, kind);  // logits 300 apart
      }
    }
  });
}

TEST_CASE("Each transducer loss is correct on random problems, and pruning never lowers the loss",
          "[transducer]") {
  Context ctx(tested_device(), strict());
  for (int seed = 0; seed < 20; ++seed) {
    Random random(seed);
    Labels labels(random.below(6));
    for (std::int32_t& label : labels) label = static_cast<std::int32_t>(random.below(blank));
    Problem problem(1 + random.below(7), labels, 3);
    for (float& logit : problem.linguistic) logit = random.uniform(-3, 3);
    CAPTURE(seed);
    for (const Kind kind : all_kinds) compare(ctx, problem, kind);
    CHECK(compute(ctx, problem, Kind::pruned, 0, 2).loss > enumerate_paths(problem).loss - 1e-4);
  }
}

TEST_CASE("FastEmit scales the label arcs' gradients, and not the loss", "[transducer]") {
  Context ctx(tested_device(), strict());
  for (const Kind kind : all_kinds) compare(ctx, {4, {0, 1, 1}, 2}, kind, 0.5);
}

TEST_CASE("A transducer loss is NaN on a NaN, and infinite with no path", "[transducer]") {
  Context ctx(tested_device(), strict());
  for (const Kind kind : all_kinds) {
    CAPTURE(static_cast<int>(kind));
    for (const float poison : {std::nanf(""), infinity}) {
      for (const std::size_t at : {0, 4, 8}) {
        Problem problem(3, {0, 1}, 1);
        problem.acoustic[at] = poison;
        const Result result = compute(ctx, problem, kind);
        CHECK(std::isnan(result.loss));
        if (kind == Kind::plain) CHECK(result.dacoustic == std::vector<double>(9));
      }
    }
    CHECK(compute(ctx, {0, {}, 1}, kind).loss == 0);
    const Result silent = compute(ctx, {0, {1}, 1}, kind);
    CHECK(silent.loss == infinity);
    CHECK(silent.dlinguistic == std::vector<double>(6));
  }
}

TEST_CASE("The simple loss stays positive and finite when its two inputs strongly disagree", "[transducer]") {
  Context ctx(tested_device(), strict());
  const Problem problem(5, {0, 1, 0}, 200);
  const Result result = compute(ctx, problem, Kind::cheap);
  CHECK(result.loss >= 0.99999 * enumerate_paths(problem).loss);
  CHECK(std::isfinite(result.loss + largest_difference(result.dacoustic, std::vector<double>(15))));
}

TEST_CASE("A narrow pruning band always contains a path, and follows the likely ones", "[transducer]") {
  Context ctx(tested_device(), strict());
  for (const Index frames : {1, 2, 3, 7, 40}) {
    for (const Index count : {1, 6, 23}) {
      for (const Index width : {1, 2, 5}) {
        const Problem problem(frames, selftest::random_labels(1, count, classes)[0], 4);
        const double pruned = compute(ctx, problem, Kind::pruned, 0, width).loss;
        CAPTURE(frames, count, width);
        CHECK(std::isfinite(pruned));
        CHECK(pruned >= 0.99999 * compute(ctx, problem, Kind::fused).loss);
      }
    }
  }

  // Twelve labels occur in frames 25 to 36 of 40, so the alignment is far from the lattice's diagonal.
  Problem late(40, {0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1}, 0);
  for (Index t = 0; t < 40; ++t)
    late.acoustic[(t * classes) + (t >= 25 && t < 37 ? (t - 25) % 2 : blank)] = 20;
  for (Index u = 0; u <= 12; ++u) {
    late.linguistic[(u * classes) + (u % 2)] = u < 12 ? 25 : 0;
    late.linguistic[(u * classes) + blank] = 30;
  }
  CHECK(compute(ctx, late, Kind::fused).loss < 0.1);
  CHECK(compute(ctx, late, Kind::pruned, 0, 2).loss < 0.1);
}

TEST_CASE("An utterance has the same transducer losses alone and in a batch", "[transducer]") {
  Context ctx(tested_device(), strict());
  const std::vector<Problem> problems{
      {9, {0, 1, 1, 0, 1}, 3}, {2, {1, 0, 0, 1, 0, 1, 1}, 2}, {0, {}, 1}, {14, {0}, 4}};
  std::vector<Floats> acoustic;
  std::vector<Floats> linguistic;
  std::vector<Labels> labels;
  for (const Problem& problem : problems) {
    acoustic.push_back(problem.acoustic);
    linguistic.push_back(problem.linguistic);
    labels.push_back(problem.labels);
  }
  for (const Kind kind : all_kinds) {
    const Floats together = losses_of(ctx, kind, Sequence::from_host(ctx, acoustic, classes),
                                      Sequence::from_host(ctx, linguistic, classes), labels, {}, 3)
                                .to_host(ctx);
    for (std::size_t row = 0; row < problems.size(); ++row)
      CHECK(std::abs(together[row] - compute(ctx, problems[row], kind, 0, 3).loss) < 1e-5);
  }
}

TEST_CASE("Transducer losses refuse shapes and labels that do not fit", "[transducer]") {
  Context ctx(tested_device());
  const auto zeros = [&](const Shape& shape) { return Tensor::zeros(ctx, shape); };
  const Lengths frames(ctx, {4});
  const std::vector<Labels> labels{{0, 1}};
  const Joint joint{
      {zeros({1, 4, 5}), frames}, {zeros({1, 3, 5}), Lengths(ctx, {3})}, zeros({3, 5}), zeros({3})};
  CHECK(error_of([&] { transducer_loss(ctx, zeros({8, 3}), frames, labels); }) ==
        Mentions{"transducer_loss", "[12, 3]", "[8, 3]"});
  CHECK(error_of([&] { fused_transducer_loss(ctx, joint, labels, {.blank = 1}); }) ==
        Mentions{"label 1", "blank is 1"});
  CHECK(error_of([&] { fused_transducer_loss(ctx, joint, std::vector<Labels>{{0}}); }) ==
        Mentions{"1 labels", "2 rows", "not 3"});
  CHECK(error_of([&] { pruned_transducer_loss(ctx, joint, labels, {}); }) == Mentions{"band", "[1, 4]"});
  CHECK(error_of([&] { joint_sum(ctx, joint.encoded, {zeros({1, 3, 6}), Lengths(ctx, {3})}); }) ==
        Mentions{"[1, 4, 5]", "[1, 3, 6]"});
}

}  // namespace asr::test
