#include "rotary.h"

#include <cmath>
#include <map>

#include "asr/core/check.h"
#include "asr/core/tape.h"
#include "asr/kernels/rotary.h"
#include "asr/layers/attention.h"

namespace asr {
namespace {

// The RoPE table, [time, pairs, 2]. Each frame's rotation is the previous frame's times a fixed step; in f64
// the accumulated error is negligible.
std::vector<float> cos_sin_table(Index time, Index pairs, double base) {
  std::vector<float> cos_sin(time * pairs * 2);
  for (Index pair = 0; pair < pairs; ++pair) {
    const double angle = std::pow(base, -static_cast<double>(pair) / static_cast<double>(pairs));
    const double step_cosine = std::cos(angle);
    const double step_sine = std::sin(angle);
    double cosine = 1;
    double sine = 0;
    for (Index at = 2 * pair; at < std::ssize(cos_sin); at += 2 * pairs) {
      cos_sin[at] = static_cast<float>(cosine);
      cos_sin[at + 1] = static_cast<float>(sine);
      const double next = (cosine * step_cosine) - (sine * step_sine);
      sine = (sine * step_cosine) + (cosine * step_sine);
      cosine = next;
    }
  }
  return cos_sin;
}

struct RotaryTables {
  std::map<std::pair<Index, double>, Tensor> by_pairs_and_base;
};

}  // namespace

Index head_size_of(std::string_view op, Index width, Index heads) {
  require(heads > 0 && width % heads == 0, "{}: {} heads do not divide a width of {}", op, heads, width);
  return width / heads;
}

Tensor rotary_cos_sin(Context& ctx, Index time, Index pairs, double base) {
  Tensor& table = ContextAccess::cache<RotaryTables>(ctx).by_pairs_and_base[{pairs, base}];
  if (!table.defined() || table.dim(0) < time)
    table = Tensor::from_host(ctx, {time, pairs, 2}, cos_sin_table(time, pairs, base));
  return table;
}

Sequence rotary(Context& ctx, const Sequence& x, Index heads, double base) {
  require_sequence(ctx, "rotary", x);
  require(base >= 1, "rotary: the base must be at least 1, not {}", base);
  const Index head_size = head_size_of("rotary", x.width(), heads);
  const Tensor cos_sin = rotary_cos_sin(ctx, x.time(), head_size / 2, base);
  const auto rotate = [=, &ctx, lengths = x.lengths, time = x.time(), width = x.width()](
                          bool backward, const float* from, float* to) {
    launch(ctx, kernels::Rotate{kernels::frames_of(lengths, time), width, head_size, cos_sin.data(), backward,
                                from, to});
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

}  // namespace asr
