#include "asr/layers/gather.h"

#include <algorithm>
#include <limits>

#include "asr/core/check.h"
#include "asr/core/tape.h"
#include "asr/core/units.h"
#include "asr/kernels/gather.h"

namespace asr {
namespace {

using Indices = std::vector<std::int32_t>;

Tensor upload(Context& ctx, const Indices& indices) {
  return Tensor::from_host(ctx, {std::ssize(indices)}, indices);
}

// The gather's backward pass. It groups the outputs that read each table row, so that their gradients are
// summed in a fixed order.
void scatter(Context& ctx, const Indices& rows, Index width, const float* dy, float* dtable) {
  Indices readers;
  for (std::int32_t i = 0; i < std::ssize(rows); ++i) {
    if (rows[i] >= 0) readers.push_back(i);
  }
  std::ranges::stable_sort(readers, {}, [&](std::int32_t reader) { return rows[reader]; });
  Indices targets;
  Indices bounds;
  for (std::int32_t i = 0; i < std::ssize(readers); ++i) {
    if (i > 0 && rows[readers[i]] == targets.back()) continue;
    targets.push_back(rows[readers[i]]);
    bounds.push_back(i);
  }
  bounds.push_back(static_cast<std::int32_t>(readers.size()));
  launch(ctx, kernels::GatherBackward{std::ssize(targets), width, upload(ctx, targets).data<std::int32_t>(),
                                      upload(ctx, bounds).data<std::int32_t>(),
                                      upload(ctx, readers).data<std::int32_t>(), dy, dtable});
}

}  // namespace

Tensor gather_rows(Context& ctx, const Tensor& table, const Indices& rows) {
  require(table.shape().rank() == 2 && table.dim(1) > 0,
          "gather_rows: the table must be [rows, width], not {}", table.shape());
  require_tensor(ctx, "gather_rows", "the table", table, table.shape());
  for (const std::int32_t row : rows)
    require(row >= -1 && row < table.dim(0), "gather_rows: {} has no row {}", table.shape(), row);
  const Index width = table.dim(1);
  Tensor y = Tensor::empty(ctx, {std::ssize(rows), width});
  launch(ctx, kernels::GatherForward{std::ssize(rows), width, upload(ctx, rows).data<std::int32_t>(),
                                     table.data(), y.data(), table.dim(0)});

  if (Tape* tape = Tape::recording(ctx, {table})) {
    const Gradient dy = y.track();
    tape->record({dy}, [=, &ctx, dtable = table.gradient()] {
      scatter(ctx, rows, width, dy.data(ctx), dtable.data(ctx));
    });
  }
  return y;
}

Sequence embed(Context& ctx, const Tensor& table, std::span<const Indices> tokens) {
  Indices counts;
  for (const Indices& row : tokens) counts.push_back(static_cast<std::int32_t>(row.size()));
  const Lengths lengths(ctx, std::move(counts));
  const Index time = lengths.longest();
  Indices rows(lengths.batch() * time, -1);
  for (Index row = 0; row < lengths.batch(); ++row)
    std::ranges::copy(tokens[row], rows.begin() + (row * time));
  const Tensor y = gather_rows(ctx, table, rows);
  return {y.reshape({lengths.batch(), time, y.dim(1)}), lengths};
}

Sequence stack_frames(Context& ctx, const Sequence& x, Index count) {
  require_sequence(ctx, "stack_frames", x);
  require(count > 0, "stack_frames: cannot join {} frames", count);
  require(x.batch() * (x.time() + count) <= std::numeric_limits<std::int32_t>::max(), ErrorKind::unsupported,
          "stack_frames: {} is too long", x.values.shape());
  const Index time = divide_up(x.time(), count);
  Indices rows;
  Indices lengths;
  for (Index row = 0; row < x.batch(); ++row) {
    const Index length = x.lengths.host()[row];
    lengths.push_back(static_cast<std::int32_t>(divide_up(length, count)));
    for (Index t = 0; t < time * count; ++t)
      rows.push_back(static_cast<std::int32_t>(t < length ? (row * x.time()) + t : -1));
  }
  const Tensor frames = gather_rows(ctx, x.values.reshape({x.batch() * x.time(), x.width()}), rows);
  return {frames.reshape({x.batch(), time, count * x.width()}), Lengths(ctx, std::move(lengths))};
}

}  // namespace asr
