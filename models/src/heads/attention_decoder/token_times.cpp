#include "heads/attention_decoder/token_times.h"

#include <algorithm>

#include "asr/decoder/token_timer.h"
#include "asr/kernels/parallel.h"

namespace asr {

std::vector<Path> time_tokens(const TokenSearch& search, std::span<const HypothesisToTime> hypotheses,
                              Index start_position, Index text_position) {
  constexpr Index most_scores_at_once = Index{1} << 25U;
  // The step that wrote a token attends to it, and so does the step that ended the text to what follows.
  std::vector<CachedDecoder::Query> queries;
  std::vector<Index> first_queries;
  std::vector<TokenTimer> timers;
  Index longest = 0;
  for (const auto& [hypothesis, window, frames] : hypotheses) {
    first_queries.push_back(std::ssize(queries));
    for (Index position = start_position; position < text_position + std::ssize(hypothesis->tokens);
         ++position)
      queries.push_back({window, position, hypothesis->trail.at(position)});
    timers.emplace_back(std::ssize(queries) - first_queries.back(), frames);
    longest = std::max(longest, frames);
  }
  if (queries.empty()) return {};

  const Index scores_a_head = std::ssize(queries) * longest;
  for (std::span heads(search.head.config().alignment_heads); !heads.empty();) {
    const Index count = std::clamp<Index>(most_scores_at_once / scores_a_head, 1, std::ssize(heads));
    const std::vector<float> scores = search.decoder.alignment_scores(heads.first(count), queries, longest);
    kernels::parallel_for(search.ctx.threads(), std::ssize(timers), [&](Index i) {
      for (Index head = 0; head < count; ++head)
        timers[i].add_head(&scores[(head * scores_a_head) + (first_queries[i] * longest)], longest);
    });
    heads = heads.subspan(count);
  }

  std::vector<Path> paths(hypotheses.size());
  kernels::parallel_for(search.ctx.threads(), std::ssize(timers), [&](Index i) {
    const DecoderHypothesis& own = *hypotheses[i].hypothesis;
    const std::vector<Index> starts = timers[i].starts(text_position - 1 - start_position);
    for (std::size_t k = 0; k < own.tokens.size(); ++k)
      paths[i].push_back({own.tokens[k], starts[k], starts[k + 1], own.log_probabilities[k]});
  });
  return paths;
}

}  // namespace asr
