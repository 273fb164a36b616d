#include "asr/losses/ctc.h"

#include <limits>

#include "asr/core/random.h"
#include "asr/core/tape.h"
#include "asr/selftest/case.h"
#include "support/catch.h"
#include "support/machine.h"

namespace asr::test {
namespace {

constexpr Index classes = 3;
constexpr float infinity = std::numeric_limits<float>::infinity();

struct Result {
  double loss;
  std::vector<double> gradient;
};

Labels collapse(const Labels& path) {
  Labels labels;
  for (std::size_t t = 0; t < path.size(); ++t) {
    if (path[t] != classes - 1 && (t == 0 || path[t] != path[t - 1])) labels.push_back(path[t]);
  }
  return labels;
}

// CTC by its definition: a sum over every path that collapses to the labels. A long double reaches down to
// e^-11000.
Result enumerate_paths(const std::vector<float>& logits, const Labels& labels) {
  const Index frames = std::ssize(logits) / classes;
  std::vector<long double> softmax;
  for (std::size_t i = 0; i < logits.size(); ++i) {
    long double sum = 0;
    for (Index k = 0; k < classes; ++k)
      sum += std::exp(static_cast<long double>(logits[(i / classes * classes) + k]));
    softmax.push_back(std::exp(static_cast<long double>(logits[i])) / sum);
  }
  long double total = 0;
  std::vector<long double> through(logits.size());
  for (Index code = 0; code < std::llround(std::pow(classes, frames)); ++code) {
    Labels path;
    long double probability = 1;
    for (Index t = 0, rest = code; t < frames; ++t, rest /= classes) {
      path.push_back(static_cast<std::int32_t>(rest % classes));
      probability *= softmax[(t * classes) + path[t]];
    }
    if (collapse(path) != labels) continue;
    total += probability;
    for (Index t = 0; t < frames; ++t) through[(t * classes) + path[t]] += probability;
  }
  Result result{static_cast<double>(-std::log(total)), std::vector<double>(logits.size())};
  for (std::size_t i = 0; total > 0 && i < logits.size(); ++i) {
    result.gradient[i] = static_cast<double>(softmax[i] - (through[i] / total));
  }
  return result;
}

Result compute(const std::vector<float>& logits, const Labels& labels) {
  Context ctx(tested_device(), strict());
  Sequence x = Sequence::from_host(ctx, std::vector<std::vector<float>>{logits}, classes);
  const float without_tape = ctc_loss(ctx, x, std::vector<Labels>{labels}).to_host(ctx)[0];
  Tape tape(ctx);
  x.values.track();
  const Tensor losses = ctc_loss(ctx, x, std::vector<Labels>{labels});
  tape.backward(losses);
  const float loss = losses.to_host(ctx)[0];
  CHECK((loss == without_tape || (std::isnan(loss) && std::isnan(without_tape))));
  const std::vector<float> gradient = x.values.gradient().tensor(ctx).to_host(ctx);
  return {loss, {gradient.begin(), gradient.end()}};
}

void compare(const std::vector<float>& logits, const Labels& labels) {
  const Result expected = enumerate_paths(logits, labels);
  for_each_variant([&] {
    const Result actual = compute(logits, labels);
    CAPTURE(labels, logits, actual.loss, expected.loss);
    CHECK(
        (actual.loss == expected.loss || std::abs(actual.loss - expected.loss) < 1e-6 * (1 + expected.loss)));
    CHECK(largest_difference(actual.gradient, expected.gradient) < 2e-5);
  });
}

}  // namespace

TEST_CASE("CTC equals the sum over enumerated paths", "[ctc]") {
  const std::vector<Labels> targets{{}, {0}, {0, 1}, {1, 1}, {0, 0, 0}, {0, 1, 0}, {1, 0, 0, 1}};
  for (const Labels& labels : targets) {
    for (Index frames = 0; frames <= 6; ++frames) {
      for (const float spread : {2.0F, 150.0F}) {
        const std::vector<float> logits = selftest::random_input("logits", {frames, classes}, spread).values;
        compare(logits, labels);
        CHECK(std::isfinite(enumerate_paths(logits, labels).loss) == (frames >= ctc_frames_needed(labels)));
      }
    }
  }
}

TEST_CASE("CTC is correct on random problems, and the probabilities of all transcripts sum to one", "[ctc]") {
  for (int seed = 0; seed < 12; ++seed) {
    Random random(seed);
    const Index frames = 1 + random.below(4);
    std::vector<float> logits(frames * classes);
    const float spread = std::exp(random.uniform(-2, 4));
    for (float& logit : logits) logit = spread * random.uniform(-1, 1);

    std::vector<Labels> all{{}};
    for (std::size_t i = 0; std::ssize(all[i]) < frames; ++i) {
      for (const std::int32_t label : {0, 1}) {
        all.push_back(all[i]);
        all.back().push_back(label);
      }
    }
    Context ctx(tested_device(), strict());
    double total = 0;
    for (const float loss :
         ctc_loss(ctx, Sequence::from_host(ctx, std::vector(all.size(), logits), classes), all).to_host(ctx))
      total += std::exp(-loss);
    CAPTURE(seed);
    CHECK(std::abs(total - 1) < 1e-5);
    compare(logits, all[random.below(std::ssize(all))]);
  }
}

TEST_CASE("CTC accepts logits of -inf, and a certain transcript has zero loss", "[ctc]") {
  compare({0, -infinity, 1, -infinity, 2, 0, 1, 1, -infinity}, {0, 1});
  compare({0, -infinity, 1, 0, -infinity, 0}, {1});
  const Result certain = compute({300, 0, 0, 0, 0, 300, 0, 300, 0}, {0, 1});
  CHECK(certain.loss == 0);
  CHECK(largest_difference(certain.gradient, std::vector<double>(9)) == 0);
}

TEST_CASE("A logit that is NaN or +inf gives a NaN loss and no gradient", "[ctc]") {
  for_each_variant([] {
    for (const float poison : {std::nanf(""), infinity}) {
      for (std::size_t at = 0; at < 6; ++at) {
        std::vector<float> logits(6, 1);
        logits[at] = poison;
        const Result result = compute(logits, {0});
        CHECK(std::isnan(result.loss));
        CHECK(result.gradient == std::vector<double>(6));
      }
    }
  });
}

TEST_CASE("CTC refuses labels that are out of range or the blank", "[ctc]") {
  Context ctx(tested_device());
  const Sequence logits{Tensor::zeros(ctx, {1, 4, 3}), Lengths(ctx, {4})};
  const auto error = [&](const std::vector<Labels>& labels) {
    return error_of([&] { ctc_loss(ctx, logits, labels); });
  };
  CHECK(error({Labels{0, 2}}) == Mentions{"ctc_loss", "label 2", "blank is 2"});
  CHECK(error({Labels{3}}) == Mentions{"label 3", "3 classes"});
  CHECK(error({Labels{-1}}) == Mentions{"label -1"});
  CHECK(error({Labels{0}, Labels{1}}) == Mentions{"2 transcripts", "[1, 4, 3]"});
}

}  // namespace asr::test
