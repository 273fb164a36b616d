#pragma once

// The searches for an attention decoder's text. Each starts from a decoder that has one row for each window,
// and has taken all but the last token of the prefix.

#include <numeric>
#include <optional>

#include "asr/models/heads/cached_decoder.h"

namespace asr {

struct DecoderHypothesis {
  std::vector<std::int32_t> tokens;      ///< The text, without its end.
  std::vector<float> log_probabilities;  ///< One for each token, and one for the end unless it looped.
  double score = 0;           ///< The log-probability of the text and its end, plus any hot word boosts.
  bool is_truncated = false;  ///< The decoder ran out of positions.
  bool looped = false;        ///< If so, the text is cut after the loop's first round.
  CachedDecoder::Trail trail;

  double mean_score() const { return score / static_cast<double>(tokens.size() + 1); }
  /// Adds a token, and returns true if that finishes the hypothesis. A loop finishes it only if `seconds`,
  /// the length of its audio, is given. `is_last` tells that the decoder has no position left.
  bool extend(std::int32_t token, float log_probability, std::int32_t end_of_text,
              std::optional<double> seconds, bool is_last);
};

/// Chooses tokens on the device, from those that the model may write.
class TokenChooser {
 public:
  TokenChooser(Context& ctx, const AttentionDecoderHead& head);

  /// `chosen` is i32 [2, rows]. It receives the tokens, and then the bits of their log-probabilities.
  void choose(const Sequence& logits, Index step, float temperature, const Tensor& chosen) const;
  bool allows(Index step, Index token) const { return masks_[step == 0 ? 0 : 1][token] == 0; }

 private:
  Context& ctx_;
  std::array<std::vector<float>, 2> masks_;  // for the first step, and for the others
  std::array<Tensor, 2> device_masks_;
};

struct TokenSearch {
  Context& ctx;
  const AttentionDecoderHead& head;
  CachedDecoder& decoder;
  const TokenChooser& chooser;
  /// For each row, the length of its audio; or nothing, if loops are to run their course.
  std::vector<std::optional<double>> seconds;

  Tensor upload(const std::vector<std::int32_t>& tokens) const {
    return Tensor::from_host(ctx, {std::ssize(tokens)}, tokens);
  }
  Index steps_left() const { return head.config().positions - decoder.position(); }
};

/// For each window, its hypotheses, the best first.
using WindowHypotheses = std::vector<std::vector<DecoderHypothesis>>;

/// Greedy search at a temperature of 0, and otherwise sampling that repeats from run to run.
WindowHypotheses sample_tokens(const TokenSearch& search, float temperature);
WindowHypotheses search_token_beams(const TokenSearch& search, const SearchOptions& options,
                                    const WordScorer& words);

}  // namespace asr
