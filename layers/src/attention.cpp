#include "asr/layers/attention.h"

#include <cmath>

#include "asr/core/check.h"
#include "asr/core/tape.h"
#include "asr/kernels/attention.h"
#include "asr/kernels/rotary.h"
#include "dropout.h"

namespace asr {
namespace {

Index head_size_of(std::string_view op, Index width, Index heads) {
  require(heads > 0 && width % heads == 0, "{}: {} heads do not divide a width of {}", op, heads, width);
  return width / heads;
}

// [time, pairs, 2]. Each frame's turn is the last one's and a step more; in f64 the drift never shows.
std::vector<float> turns_of(Index time, Index pairs, double base) {
  std::vector<float> turns(time * pairs * 2);
  for (Index pair = 0; pair < pairs; ++pair) {
    const double angle = std::pow(base, -static_cast<double>(pair) / static_cast<double>(pairs));
    const double step_cosine = std::cos(angle);
    const double step_sine = std::sin(angle);
    double cosine = 1;
    double sine = 0;
    for (Index at = 2 * pair; at < std::ssize(turns); at += 2 * pairs) {
      turns[at] = static_cast<float>(cosine);
      turns[at + 1] = static_cast<float>(sine);
      const double next = (cosine * step_cosine) - (sine * step_sine);
      sine = (sine * step_cosine) + (cosine * step_sine);
      cosine = next;
    }
  }
  return turns;
}

}  // namespace

Sequence attention(Context& ctx, const Sequence& queries, const Sequence& keys, const Sequence& values,
                   Index heads, float dropout, std::string_view layer) {
  require_sequence(ctx, "attention", queries);
  require_tensor(ctx, "attention", "the keys", keys.values, queries.values.shape());
  require_tensor(ctx, "attention", "the values", values.values, queries.values.shape());
  require(keys.lengths == queries.lengths && values.lengths == queries.lengths,
          "attention: the inputs have different lengths");
  const auto describe = [=, head_size = head_size_of("attention", queries.width(), heads),
                         drop = Dropout(ctx, "attention", dropout, layer, queries.batch())] {
    return kernels::Attention{
        kernels::frames_of(queries), heads, head_size, drop.mask(), queries.values.data(), keys.values.data(),
        values.values.data()};
  };
  Sequence y{Tensor::empty(ctx, queries.values.shape()), queries.lengths};
  const Tensor log_sums = Tensor::empty(ctx, {queries.batch(), heads, queries.time()});
  launch(ctx, kernels::AttentionForward{describe(), y.values.data(), log_sums.data()});

  if (Tape* tape = Tape::recording(ctx, {queries.values, keys.values, values.values})) {
    const Gradient dy = y.values.track();
    tape->record({dy}, [=, &ctx] {
      launch(ctx,
             kernels::AttentionBackward{describe(), y.values.data(), log_sums.data(), dy.data(ctx),
                                        queries.values.gradient().data(ctx), keys.values.gradient().data(ctx),
                                        values.values.gradient().data(ctx)});
    });
  }
  return y;
}

Sequence rotary(Context& ctx, const Sequence& x, Index heads, double base) {
  require_sequence(ctx, "rotary", x);
  require(base >= 1, "rotary: the base must be at least 1, not {}", base);
  const Index head_size = head_size_of("rotary", x.width(), heads);
  const Tensor turns =
      Tensor::from_host(ctx, {x.time(), head_size / 2, 2}, turns_of(x.time(), head_size / 2, base));
  const auto rotate = [=, &ctx, lengths = x.lengths, width = x.width()](bool backward, const float* from,
                                                                        float* to) {
    launch(ctx, kernels::Rotate{kernels::frames_of(lengths, turns.dim(0)), width, head_size, turns.data(),
                                backward, from, to});
  };
  Sequence y{Tensor::empty(ctx, x.values.shape()), x.lengths};
  rotate(false, x.values.data(), y.values.data());

  if (Tape* tape = Tape::recording(ctx, {x.values})) {
    const Gradient dy = y.values.track();
    tape->record({dy},
                 [&ctx, rotate, dy, dx = x.values.gradient()] { rotate(true, dy.data(ctx), dx.data(ctx)); });
  }
  return y;
}

SelfAttention::SelfAttention(Parameters& parameters, const std::string& name, Index width,
                             const AttentionOptions& options)
    : name_(name),
      options_(options),
      query_(parameters, name + ".query", width, width),
      key_(parameters, name + ".key", width, width),
      value_(parameters, name + ".value", width, width),
      output_(parameters, name + ".output", width, width) {
  head_size_of("attention", width, options.heads);
}

Sequence SelfAttention::operator()(Context& ctx, const Sequence& x) const {
  const auto placed = [&](const Sequence& each) {
    return options_.rotary ? rotary(ctx, each, options_.heads) : each;
  };
  // In this order on any compiler, since it is the order in which x's gradient is summed.
  const Sequence queries = placed(query_(ctx, x));
  const Sequence keys = placed(key_(ctx, x));
  const Sequence values = value_(ctx, x);
  return output_(ctx, attention(ctx, queries, keys, values, options_.heads, options_.dropout, name_));
}

}  // namespace asr
