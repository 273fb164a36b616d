#include "dropout.h"

#include <numeric>

#include "asr/core/check.h"
#include "asr/core/random.h"

namespace asr {
namespace {

// The batch's utterance indices on the device, which seed dropout. All layers share this one copy.
struct UploadedUtterances {
  std::vector<std::int64_t> host;
  Tensor device;
};

}  // namespace

Dropout::Dropout(Context& ctx, std::string_view op, float rate, std::string_view layer, Index batch)
    : rate_(ctx.tape() != nullptr ? rate : 0),
      key_(Random(ctx.random().seed).fork(ctx.random().step).fork(layer).key()) {
  require(rate >= 0 && rate < 1, "{}: the rate must be at least 0 and below 1, not {}", op, rate);
  if (!acts()) return;
  std::vector<std::int64_t> indices = ctx.random().utterances;
  if (indices.empty()) {
    indices.resize(batch);
    std::iota(indices.begin(), indices.end(), 0);
  }
  require(std::ssize(indices) == batch, "dropout: the random state names {} utterances, but the batch has {}",
          indices.size(), batch);
  auto& latest = ContextAccess::cache<UploadedUtterances>(ctx);
  if (!latest.device.defined() || latest.host != indices)
    latest = {indices, Tensor::from_host(ctx, {batch}, indices)};
  utterances_ = latest.device;
}

}  // namespace asr
