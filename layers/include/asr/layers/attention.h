#pragma once

#include <array>
#include <string>
#include <string_view>

#include "asr/layers/linear.h"

namespace asr {

/// Multi-head scaled dot-product attention: softmax(Q K^T / sqrt(head size)) V, over each utterance's
/// unpadded frames. The three inputs have the same shape, and their columns are split evenly among `heads`.
/// As in FlashAttention, memory grows only linearly with the length. `dropout` applies to the attention
/// weights, and `layer` seeds its mask, as in `dropout()`.
Sequence attention(Context& ctx, const Sequence& queries, const Sequence& keys, const Sequence& values,
                   Index heads, float dropout = 0, std::string_view layer = {});

/// Rotary position embedding (RoPE). In a head of 2n columns, columns i and n + i of frame t are rotated by t
/// / base^(i / n) radians. The last column of an odd-sized head is unchanged.
Sequence rotary(Context& ctx, const Sequence& x, Index heads, double base = 10'000);

struct AttentionOptions {
  Index heads = 1;
  bool rotary = false;  ///< Applies rotary position embedding (RoPE) to the queries and keys.
  float dropout = 0;
  /// Transformer-XL's relative positions, as in Parakeet. The score of frames i and j is (q_i + u) . k_j +
  /// (q_i + v) . W p(i - j), where p is the sinusoidal encoding. It cannot be combined with `rotary`.
  bool relative_positions = false;
  bool bias = true;  ///< Whether the query, key, value and output projections have biases.
};

/// A multi-head self-attention module, with its query, key, value and output projections.
class SelfAttention {
 public:
  SelfAttention(Parameters& parameters, const std::string& name, Index width,
                const AttentionOptions& options);

  Sequence operator()(Context& ctx, const Sequence& x) const;

 private:
  friend struct ModuleAccess;

  /// The query, key and value projections, in that order, and that of the relative positions.
  struct Projections {
    Projections(Parameters& parameters, const std::string& name, Index width,
                const AttentionOptions& options);

    std::array<const Weight*, 3> weights{};
    std::array<const Parameter*, 3> biases{};  // null if there are no biases
    // W, u and v, which are null without relative positions.
    const Weight* position = nullptr;
    const Parameter* content_bias = nullptr;
    const Parameter* position_bias = nullptr;
  };

  std::string name_;
  AttentionOptions options_;
  Projections projections_;
  Linear output_;
};

}  // namespace asr
