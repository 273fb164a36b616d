#include "asr/losses/tdt.h"

#include <limits>

#include "asr/core/tape.h"
#include "asr/selftest/catalog.h"
#include "support/catch.h"
#include "support/machine.h"

namespace asr::test::tdt_losses {
namespace {

constexpr Index tokens = 3;  // the blank is last
constexpr float no_path = std::numeric_limits<float>::infinity();

// One utterance's lattice, with random logits.
struct Lattice {
  Index positions() const { return std::ssize(labels) + 1; }
  Index width() const { return tokens + std::ssize(durations); }

  Index frames;
  Labels labels;
  std::vector<Index> durations;
  TdtOptions options;
  float spread = 2;
  std::vector<float> logits =
      selftest::random_input("logits", {frames * positions(), width()}, spread).values;
};

struct Outcome {
  double loss;
  std::vector<double> dlogits;
};

// The TDT loss by its definition: a sum over all paths, each visited in turn.
class PathSum {
 public:
  explicit PathSum(const Lattice& lattice) : lattice_(lattice), slopes_(lattice.logits.size()) {
    std::vector<Path> open{{}};
    while (!open.empty()) {
      const Path path = std::move(open.back());
      open.pop_back();
      if (path.t < lattice.frames) {
        extend(path, open);
      } else if (path.t == lattice.frames && path.u + 1 == lattice.positions() &&
                 path.arcs.back().token == tokens - 1) {
        add(path);
      }
    }
  }

  Outcome outcome() const {
    Outcome result{static_cast<double>(-std::log(total_)), {}};
    for (const long double slope : slopes_)
      result.dlogits.push_back(total_ > 0 ? static_cast<double>(slope / total_) : 0);
    return result;
  }

 private:
  struct Arc {
    Index row;  // the offset of its node's logits
    Index token;
    Index duration;  // the column of its logit
  };
  struct Path {
    Index t = 0;
    Index u = 0;
    std::vector<Arc> arcs;
  };

  void extend(const Path& path, std::vector<Path>& open) const {
    const Index row = ((path.t * lattice_.positions()) + path.u) * lattice_.width();
    for (Index column = tokens; column < lattice_.width(); ++column) {
      const Index skip = lattice_.durations[column - tokens];
      const auto take = [&](Index token, Index u) {
        open.push_back({path.t + skip, u, path.arcs});
        open.back().arcs.push_back({row, token, column});
      };
      if (skip > 0) take(tokens - 1, path.u);
      if (path.u + 1 < lattice_.positions()) take(lattice_.labels[path.u], path.u + 1);
    }
  }

  long double softmax(Index row, Index column) const {
    const auto weight = [&](Index k) { return std::exp(static_cast<long double>(lattice_.logits[row + k])); };
    long double sum = 0;
    for (Index k = 0; k < lattice_.width(); ++k) sum += (k < tokens) == (column < tokens) ? weight(k) : 0;
    return weight(column) / sum;
  }

  void add(const Path& path) {
    long double probability = 1;
    for (const Arc& arc : path.arcs) {
      probability *= softmax(arc.row, arc.token) * softmax(arc.row, arc.duration) *
                     std::exp(-static_cast<long double>(lattice_.options.sigma));
    }
    total_ += probability;
    for (const Arc& arc : path.arcs) {
      const long double weight = probability * (arc.token == tokens - 1 ? 1 : 1 + lattice_.options.fast_emit);
      for (Index k = 0; k < lattice_.width(); ++k)
        slopes_[arc.row + k] +=
            weight * (softmax(arc.row, k) - (k == arc.token || k == arc.duration ? 1 : 0));
    }
  }

  const Lattice& lattice_;
  long double total_ = 0;
  std::vector<long double> slopes_;
};

Outcome run_loss(Context& ctx, const Lattice& lattice) {
  Tensor logits =
      Tensor::from_host(ctx, {lattice.frames * lattice.positions(), lattice.width()}, lattice.logits);
  const auto run = [&] {
    return tdt_loss(ctx, logits, Lengths(ctx, {static_cast<std::int32_t>(lattice.frames)}),
                    std::vector<Labels>{lattice.labels}, lattice.durations, lattice.options);
  };
  const float without_tape = run().to_host(ctx)[0];
  Tape tape(ctx);
  const Gradient dlogits = logits.track();
  const Tensor losses = run();
  tape.backward(losses);
  const float loss = losses.to_host(ctx)[0];
  CHECK((loss == without_tape || (std::isnan(loss) && std::isnan(without_tape))));
  const std::vector<float> slopes = dlogits.tensor(ctx).to_host(ctx);
  return {loss, {slopes.begin(), slopes.end()}};
}

void check_against_paths(Context& ctx, const Lattice& lattice) {
  const Outcome expected = PathSum(lattice).outcome();
  const Outcome actual = run_loss(ctx, lattice);
  CAPTURE(lattice.frames, lattice.labels, lattice.durations, actual.loss, expected.loss);
  if (std::isinf(expected.loss)) {
    CHECK(actual.loss == no_path);
  } else {
    CHECK(std::abs(actual.loss - expected.loss) < 2e-6 * (1 + expected.loss));
  }
  CHECK(largest_difference(actual.dlogits, expected.dlogits) < 5e-5);
}

}  // namespace

TEST_CASE("The TDT loss equals the sum over enumerated paths, and is infinite if there is none",
          "[transducer]") {
  for_each_variant([] {
    Context ctx(tested_device(), strict());
    for (const std::vector<Index>& durations : {std::vector<Index>{0, 1, 2, 3, 4}, {1, 3}, {0, 2}}) {
      for (const Labels& labels : std::vector<Labels>{{}, {1}, {0, 1, 1}}) {
        for (const Index frames : {1, 4}) check_against_paths(ctx, {frames, labels, durations});
      }
    }
    check_against_paths(ctx, {5, {0, 1}, {0, 1, 2}, {}, 150});  // logits 300 apart
    check_against_paths(ctx, {5, {0, 1}, {0, 1, 2}, {.sigma = 0.3F, .fast_emit = 0.5F}});
  });
}

TEST_CASE("The TDT loss is NaN, with no gradient, if a token's or a duration's logit is NaN or +inf",
          "[transducer]") {
  Context ctx(tested_device(), strict());
  for (const float poison : {std::nanf(""), no_path}) {
    for (const std::size_t at : {0, 4, 17}) {
      Lattice lattice{3, {0, 1}, {0, 1, 2}};
      lattice.logits[at] = poison;
      const Outcome result = run_loss(ctx, lattice);
      CHECK(std::isnan(result.loss));
      CHECK(result.dlogits == std::vector<double>(lattice.logits.size()));
    }
  }
  CHECK(run_loss(ctx, {0, {}, {0, 1}}).loss == 0);
  CHECK(run_loss(ctx, {0, {1}, {0, 1}}).loss == no_path);
}

TEST_CASE("The TDT loss keeps its precision on a long lattice", "[transducer]") {
  Context ctx(tested_device(), strict());
  const selftest::Case loss = selftest::plain_tdt({{1500}, selftest::random_labels(1, 12, 3), 3, 20}, {});
  CHECK(selftest::check(ctx, loss, 0).empty());
}

TEST_CASE("The TDT loss refuses durations and labels that do not fit", "[transducer]") {
  Context ctx(tested_device());
  const auto error = [&](const std::vector<Index>& durations, const TdtOptions& options = {}) {
    return error_of([&] {
      tdt_loss(ctx, Tensor::zeros(ctx, {8, 5}), Lengths(ctx, {4}), std::vector<Labels>{{1}}, durations,
               options);
    });
  };
  CHECK(error({0, 1}) == "no error");
  CHECK(error({}) == Mentions{"tdt_loss", "1 to 16 durations"});
  CHECK(error({2, 1}) == Mentions{"must increase", "[2, 1]"});
  CHECK(error({0}) == Mentions{"between 1 and 64"});
  CHECK(error({0, 1, 2}) == Mentions{"label 1", "2 classes"});
  CHECK(error({0, 1, 2, 3, 4}) == Mentions{"no token class"});
  CHECK(error({0, 1}, {.sigma = -1}) == Mentions{"sigma"});
}

}  // namespace asr::test::tdt_losses
