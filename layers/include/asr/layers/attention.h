#pragma once

#include <array>
#include <string>
#include <string_view>

#include "asr/layers/linear.h"

namespace asr {

/// Each of `heads` runs of columns gets softmax(queries keys^T / sqrt(its width)) values, over the
/// utterance's own frames. The three have one shape. Memory grows only linearly with the length. `dropout`
/// acts on the weights, and is keyed by `layer` as the function of that name is.
Sequence attention(Context& ctx, const Sequence& queries, const Sequence& keys, const Sequence& values,
                   Index heads, float dropout = 0, std::string_view layer = {});

/// Rotary positions: in a head of 2n columns, columns i and n + i of frame t turn by t / base^(i / n)
/// radians. The last column of an odd head stays.
Sequence rotary(Context& ctx, const Sequence& x, Index heads, double base = 10'000);

struct AttentionOptions {
  Index heads = 1;
  bool rotary = false;  ///< On the queries and keys.
  float dropout = 0;
};

/// With linear layers to the queries, keys and values, and from the result.
class SelfAttention {
 public:
  SelfAttention(Parameters& parameters, const std::string& name, Index width,
                const AttentionOptions& options);

  Sequence operator()(Context& ctx, const Sequence& x) const;

 private:
  friend struct ModuleAccess;

  /// Of the queries, the keys and the values.
  struct Projections {
    Projections(Parameters& parameters, const std::string& name, Index width);

    std::array<const Weight*, 3> weights{};
    std::array<const Parameter*, 3> biases{};
  };

  std::string name_;
  AttentionOptions options_;
  Projections projections_;
  Linear output_;
};

}  // namespace asr
