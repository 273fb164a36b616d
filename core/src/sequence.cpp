#include "asr/core/sequence.h"

#include <algorithm>

#include "asr/core/check.h"

namespace asr {

Lengths::Lengths(Context& ctx, std::vector<std::int32_t> lengths) : host_(std::move(lengths)) {
  for (const std::int32_t length : host_) require(length >= 0, "a sequence cannot have length {}", length);
  device_ = Tensor::from_host(ctx, {batch()}, host_);
}

Index Lengths::longest() const { return host_.empty() ? 0 : std::ranges::max(host_); }

void require_sequence(const Context& ctx, std::string_view op, const Sequence& sequence, DType type) {
  const Shape& shape = sequence.values.shape();
  require(shape.rank() == 3 && shape[2] > 0, "{}: the input must be [batch, time, width], not {}", op, shape);
  require_tensor(ctx, op, "the input", sequence.values, shape, type);
  require(sequence.lengths.batch() == shape[0] && sequence.lengths.longest() <= shape[1],
          "{}: {} lengths, the longest {}, do not fit an input of shape {}", op, sequence.lengths.batch(),
          sequence.lengths.longest(), shape);
}

}  // namespace asr
