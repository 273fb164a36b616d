#include "asr/layers/attention.h"

#include <cmath>

#include "asr/core/check.h"
#include "asr/core/tape.h"
#include "asr/kernels/attention.h"
#include "asr/layers/general_attention.h"
#include "dropout.h"
#include "relative_positions.h"
#include "rotary.h"

namespace asr {

Sequence general_attention(Context& ctx, const Sequence& queries, const Sequence& keys,
                           const Sequence& values, const GeneralAttention& options) {
  constexpr std::string_view op = "attention";
  require_sequence(ctx, op, queries);
  require_sequence(ctx, op, keys);
  require_tensor(ctx, op, "the keys", keys.values, {queries.batch(), keys.time(), queries.width()});
  require_tensor(ctx, op, "the values", values.values, keys.values.shape());
  require(values.lengths == keys.lengths, "attention: the keys and the values have different lengths");
  const Index head_size = head_size_of(op, queries.width(), options.heads);
  const float scale = options.scale.value_or(1 / std::sqrt(static_cast<float>(head_size)));
  require(scale > 0 && options.query_offset >= 0,
          "attention: the scale must be above 0 and the query offset at least 0, not {} and {}", scale,
          options.query_offset);
  const RelativePositions& relative = options.relative;
  require_positions(ctx, op, relative, queries, options.heads);
  require(!relative.table.defined() || (keys.time() == queries.time() && keys.lengths == queries.lengths &&
                                        !options.causal && options.query_offset == 0),
          "attention: relative positions need self-attention without a causal mask or a query offset");

  const auto describe = [=, drop = Dropout(ctx, op, options.dropout, options.layer, queries.batch())] {
    return kernels::Attention{kernels::frames_of(queries),
                              kernels::frames_of(keys),
                              options.heads,
                              head_size,
                              scale,
                              options.causal,
                              options.query_offset,
                              values_of(relative),
                              drop.mask()};
  };
  const kernels::AttentionInputs inputs{queries.values.data(), keys.values.data(), values.values.data()};
  Sequence y{Tensor::empty(ctx, queries.values.shape()), queries.lengths};
  const Tensor log_sums = Tensor::empty(ctx, {queries.batch(), options.heads, queries.time()});
  launch(ctx, kernels::AttentionForward{describe(), inputs, y.values.data(), log_sums.data()});

  if (Tape* tape = Tape::recording(ctx, {queries.values, keys.values, values.values, relative.table,
                                         relative.content_bias, relative.position_bias})) {
    const Gradient dy = y.values.track();
    tape->record({dy}, [=, &ctx] {
      launch(ctx,
             kernels::AttentionBackward{describe(), inputs, y.values.data(), log_sums.data(), dy.data(ctx),
                                        queries.values.gradient().data(ctx), keys.values.gradient().data(ctx),
                                        values.values.gradient().data(ctx), gradients_of(ctx, relative)});
    });
  }
  return y;
}

Sequence attention(Context& ctx, const Sequence& queries, const Sequence& keys, const Sequence& values,
                   Index heads, float dropout, std::string_view layer) {
  require_sequence(ctx, "attention", queries);
  require_tensor(ctx, "attention", "the keys", keys.values, queries.values.shape());
  require(keys.lengths == queries.lengths, "attention: the inputs have different lengths");
  return general_attention(ctx, queries, keys, values, {.heads = heads, .dropout = dropout, .layer = layer});
}

}  // namespace asr
