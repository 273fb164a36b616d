#include <bit>
#include <cmath>

#include "asr/decoder/invented_text.h"
#include "asr/kernels/next_token.h"
#include "heads/attention_decoder/hypothesis.h"

namespace asr {

bool DecoderHypothesis::extend(std::int32_t token, float log_probability, std::int32_t end_of_text,
                               std::optional<double> seconds, bool is_last) {
  // Only a logit that is as good as infinite outweighs the mask of a special token.
  require_number(token <= end_of_text ? log_probability : INFINITY);
  score += log_probability;
  // A token is timed by the step after it, so there is no room for the very last.
  if (token != end_of_text && !is_last) {
    tokens.push_back(token);
  }
  log_probabilities.push_back(log_probability);
  const std::optional<std::size_t> length =
      seconds ? length_before_loop(tokens, is_last ? 0 : *seconds) : std::nullopt;
  if (length) {
    looped = true;
    tokens.resize(*length);
    log_probabilities.resize(*length);
    score = std::reduce(log_probabilities.begin(), log_probabilities.end(), 0.0);
  }
  is_truncated = is_last && !looped && token != end_of_text;
  return looped || is_last || token == end_of_text;
}

TokenChooser::TokenChooser(Context& ctx, const AttentionDecoderHead& head) : ctx_(ctx) {
  std::vector<float> mask(head.end_of_text() + 1, 0);
  mask.resize(head.outputs(), kernels::ChooseTokens::forbidden);
  for (const Index step : {1, 0}) {
    for (const Index token : step == 0 ? head.config().suppressed_first : head.config().suppressed) {
      if (token < head.outputs()) mask[token] = kernels::ChooseTokens::forbidden;
    }
    masks_[step] = mask;
    device_masks_[step] = Tensor::from_host(ctx, {head.outputs()}, mask);
  }
}

void TokenChooser::choose(const Sequence& logits, Index step, float temperature, const Tensor& chosen) const {
  auto* const tokens = chosen.data<std::int32_t>();
  launch(ctx_,
         kernels::ChooseTokens{.rows = logits.time(),
                               .classes = logits.width(),
                               .logits = logits.values.data(),
                               .mask = device_masks_[step == 0 ? 0 : 1].data(),
                               .temperature = temperature,
                               .key = Random(std::bit_cast<std::uint32_t>(temperature)).fork(step).key(),
                               .tokens = tokens,
                               .log_probabilities = reinterpret_cast<float*>(tokens + logits.time())});
}

// A GPU runs many steps before the host looks at them. A finished row idles until then, and then leaves the
// batch.
WindowHypotheses sample_tokens(const TokenSearch& search, float temperature) {
  const Index steps_between_waits = search.ctx.device() == Device::cpu() ? 1 : 20;
  CachedDecoder& decoder = search.decoder;
  WindowHypotheses results(decoder.rows(), std::vector<DecoderHypothesis>(1));
  std::vector<Index> live(decoder.rows());
  std::iota(live.begin(), live.end(), 0);
  Tensor tokens = search.upload(
      std::vector(live.size(), static_cast<std::int32_t>(search.head.config().control.no_timestamps)));
  for (Index done = 0; !live.empty();) {
    const Index rows = decoder.rows();
    const Index steps = std::min(steps_between_waits, search.steps_left());
    const Tensor log = Tensor::empty(search.ctx, {2 * steps, rows}, DType::i32);
    for (Index step = 0; step < steps; ++step, ++done) {
      search.chooser.choose(search.head.logits(search.ctx, decoder.step(tokens)), done, temperature,
                            log.slice(2 * step, (2 * step) + 2));
      tokens = log.slice(2 * step, (2 * step) + 1).reshape({rows});
    }
    const std::vector<std::int32_t> chosen = log.to_host<std::int32_t>(search.ctx);

    std::vector<Index> parents;
    std::vector<Index> still_live;
    std::vector<std::int32_t> last_tokens;
    for (Index row = 0; row < rows; ++row) {
      DecoderHypothesis& own = results[live[row]][0];
      bool is_finished = false;
      for (Index step = 0; step < steps && !is_finished; ++step) {
        is_finished = own.extend(chosen[(2 * step * rows) + row],
                                 std::bit_cast<float>(chosen[(((2 * step) + 1) * rows) + row]),
                                 search.head.end_of_text(), search.seconds[live[row]],
                                 step + 1 == steps && search.steps_left() == 0);
      }
      if (is_finished) {
        own.trail = decoder.trail(row);
        continue;
      }
      parents.push_back(row);
      still_live.push_back(live[row]);
      last_tokens.push_back(own.tokens.back());
    }
    live = std::move(still_live);
    if (live.empty() || std::ssize(live) == rows) continue;
    decoder.keep(parents);
    tokens = search.upload(last_tokens);
  }
  return results;
}

}  // namespace asr
