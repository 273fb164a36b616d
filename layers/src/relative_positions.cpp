#include "relative_positions.h"

#include <bit>
#include <cmath>
#include <map>

#include "asr/core/check.h"
#include "asr/core/context_access.h"
#include "operands.h"

namespace asr {
namespace {

// The sinusoidal encodings of the distances from time - 1 down to -(time - 1), one in each row. Columns 2m
// and 2m + 1 hold the sine and the cosine of distance / 10000^(2m / width).
std::vector<float> sinusoid_rows(Index time, Index width) {
  std::vector<double> frequencies;
  for (Index column = 0; column < width; column += 2)
    frequencies.push_back(std::pow(10'000.0, -static_cast<double>(column) / static_cast<double>(width)));
  std::vector<float> rows(kernels::RelativePositions::rows(time) * width);
  for (Index distance = 0; distance < time; ++distance) {
    float* const positive = &rows[(time - 1 - distance) * width];
    float* const negative = &rows[(time - 1 + distance) * width];
    for (Index column = 0; column < width; ++column) {
      const double angle = static_cast<double>(distance) * frequencies[column / 2];
      const bool is_sine = column % 2 == 0;
      positive[column] = static_cast<float>(is_sine ? std::sin(angle) : std::cos(angle));
      negative[column] = is_sine ? -positive[column] : positive[column];
    }
  }
  return rows;
}

struct Sinusoids {
  Tensor longest;
  Sequence
      latest;  // the middle rows of `longest` in the matmul input type, which all of a batch's layers use
};

struct SinusoidCache {
  std::map<Index, Sinusoids> by_width;
};

Sequence sinusoids_for(Context& ctx, Index time, Index width) {
  auto& [longest, latest] = ContextAccess::cache<SinusoidCache>(ctx).by_width[width];
  const Index rows = kernels::RelativePositions::rows(time);
  if (latest.values.defined() && latest.time() == rows) return latest;
  if (!longest.defined() || longest.dim(0) < rows) {
    const auto reach = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(time)));
    longest =
        Tensor::from_host(ctx, {kernels::RelativePositions::rows(reach), width}, sinusoid_rows(reach, width));
  }
  const Index first = (longest.dim(0) - rows) / 2;
  const Sequence middle{longest.slice(first, first + rows).reshape({1, rows, width}),
                        Lengths(ctx, {static_cast<std::int32_t>(rows)})};
  latest = {as_operand(ctx, middle), middle.lengths};
  return latest;
}

}  // namespace

RelativePositions project_positions(Context& ctx, const RelativeWeights& weights, Index time) {
  const Sequence sinusoids = sinusoids_for(ctx, time, weights.content_bias.elements());
  return {linear_in_f32(ctx, sinusoids, weights.projection).values, weights.content_bias,
          weights.position_bias};
}

void require_positions(const Context& ctx, std::string_view op, const RelativePositions& positions,
                       const Sequence& queries, Index heads) {
  if (!positions.table.defined()) return;
  const Index width = queries.width();
  require_tensor(ctx, op, "the table of positions", positions.table,
                 {1, kernels::RelativePositions::rows(queries.time()), width});
  require_tensor(ctx, op, "the content bias", positions.content_bias, {heads, width / heads});
  require_tensor(ctx, op, "the position bias", positions.position_bias, {heads, width / heads});
}

kernels::RelativePositions values_of(const RelativePositions& positions) {
  if (!positions.table.defined()) return {};
  return {positions.table.data(), positions.content_bias.data(), positions.position_bias.data()};
}

kernels::RelativeGradients gradients_of(Context& ctx, const RelativePositions& positions) {
  return {positions.table.gradient().data(ctx), positions.content_bias.gradient().data(ctx),
          positions.position_bias.gradient().data(ctx)};
}

}  // namespace asr
