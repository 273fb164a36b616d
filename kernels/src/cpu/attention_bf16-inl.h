// One head's attention with bf16 matrix multiplications, for processors that have them. The softmax and all
// sums stay in f32. attention.cpp includes this after its `Head`.

// 2^x for x <= 0, with a relative error of 1e-4, which is far below the rounding to bf16 that follows.
HWY_INLINE Real rough_exp2(Real x) {
  const Real n = nearest(x);
  const Real r = x - n;
  const Real series = mul_add(mul_add(mul_add(r, 0.05500893F, 0.24221097F), r, 0.69328293F), r, 1.0F);
  return series * power_of_two(max(n, -127.0F));
}

// Rounds `count` rows of `size` values, which start `stride` apart.
cpu::Operand rounded_rows(const Team& team, const float* rows, Index stride, Index count, Index size) {
  cpu::Operand operand(team, count, size);
  for (Index i = 0; i < count; ++i) operand.store(i, rows + (i * stride));
  return operand;
}

// The transpose of those rows as a right operand, [size, count].
cpu::Packed packed_columns(Team& team, const cpu::Operand& rows, Index count) {
  return pack_forward(team, {rows.row(0), DType::bf16}, count, rows.columns());
}

void attend_in_bf16(Team& team, const AttentionForward& args, const Head& head) {
  constexpr Index block = 48;
  const Index size = args.op.head_size;
  const Index width = args.op.heads * size;
  const Index length = head.keys.length();
  const float scale = args.op.scale;
  const cpu::Packed keys = packed_columns(team,
                                          rounded_rows(team, head.keys.centred_rows(args.inputs.keys).data(),
                                                       head.keys.padded_size(), length, size),
                                          length);
  const cpu::Packed values =
      pack_rows(team, length, size, [&](Index key) { return args.inputs.values + head.keys.offset(key); });
  const Tensor scores = team.scratch({block, head.keys.padded_length()});
  const cpu::Operand weights(team, block, length);
  std::array<Index, block> score_offsets{};
  std::array<Index, block> y_offsets{};
  std::array<float, block> sums{};
  for (Index i = 0; i < block; ++i) {
    score_offsets[i] = i * head.keys.padded_length();
    y_offsets[i] = i * width;
  }
  for (Index first = 0; first < head.queries.length(); first += block) {
    const Index count = std::min(block, head.queries.length() - first);
    const Index offset = head.queries.offset(first);
    multiply_any_shape(team, rounded_rows(team, args.inputs.queries + offset, width, count, size), 0, count,
                       keys, {scores.data(), score_offsets.data()});
    for (Index i = 0; i < count; ++i) {
      float* const row = scores.data() + score_offsets[i];
      const float largest = largest_of(row, head.keys_seen(first + i));
      const float factor = scale * std::numbers::log2e_v<float>;
      Real sum = 0.0F;
      head.for_each_key(first + i, [&](auto at, auto drop) HWY_ATTR {
        const Real weight = rough_exp2((at.or_else(at.load(row), largest) - largest) * factor);
        sum = sum + at.or_else(weight, 0.0F);
        at.store(row, drop(weight));
      });
      head.clear_unseen(first + i, row);
      weights.store(i, row);
      sums[i] = sum_of_lanes(sum);
      args.log_sums[head.row_of(first + i)] = (largest * scale) + std::log(sums[i]);
    }
    multiply_any_shape(team, weights, 0, count, values, {args.y + offset, y_offsets.data()});
    for (Index i = 0; i < count; ++i) {
      float* const y = args.y + offset + y_offsets[i];
      for_each_vector(size,
                      [=, inverse = 1 / sums[i]](auto at) HWY_ATTR { at.store(y, at.load(y) * inverse); });
    }
  }
}

// The backward pass works on tiles of the transposed scores, with a row for each key. Two of the three
// gradients then need no packing of a tile.
class Bf16Backward {
 public:
  Bf16Backward(Team& team, const AttentionBackward& args, const Head& head)
      : team_(team),
        args_(args),
        head_(head),
        keys_(rounded_rows(team, head.keys.centred_rows(args.inputs.keys).data(), head.keys.padded_size(),
                           head.keys.length(), size_)),
        values_(
            rounded_rows(team, args.inputs.values + head.keys.offset(0), width_, head.keys.length(), size_)) {
    for (Index first = 0; first < head.keys.length(); first += tile_keys)
      key_columns_.push_back(
          transpose(team, keys_, {first, std::min(tile_keys, keys_.padded_rows() - first), 0, size_}));
    for (Index i = 0; i < tile_keys; ++i) key_offsets_[i] = i * width_;
  }

  void run() const {
    const Index length = head_.queries.length();
    const auto step = round_up<Index>(divide_up(length, divide_up(length, tile_queries)), 64);
    for (Index first = 0; first < length; first += step) run_queries(first, std::min(step, length - first));
  }

 private:
  static constexpr Index tile_keys = 96;
  static constexpr Index tile_queries = 384;

  struct Queries {
    Index first;
    Index count;
    std::array<float, tile_queries> log2_sums;
    std::array<float, tile_queries> means;  // dy . y
  };

  void run_queries(Index first, Index count) const {
    const Index offset = head_.queries.offset(first);
    const cpu::Operand q = rounded_rows(team_, args_.inputs.queries + offset, width_, count, size_);
    const cpu::Operand dy = rounded_rows(team_, args_.dy + offset, width_, count, size_);
    Queries queries{.first = first, .count = count};
    // Where one key has all the weight, dy . v and dy . y cancel only if both use the rounded dy.
    std::vector<float> rounded(size_);
    for (Index i = 0; i < count; ++i) {
      queries.log2_sums[i] = args_.log_sums[head_.row_of(first + i)] * std::numbers::log2e_v<float>;
      dy.load(i, rounded.data());
      queries.means[i] = sum_over(size_, [&, row = offset + (i * width_)](auto at) HWY_ATTR {
        return at.load(rounded.data()) * at.load(args_.y + row);
      });
    }
    const cpu::Packed q_columns = packed_columns(team_, q, count);
    const cpu::Packed dy_columns = packed_columns(team_, dy, count);
    const cpu::Packed q_rows = pack_rows(team_, q, 0, count);
    const cpu::Packed dy_rows = pack_rows(team_, dy, 0, count);
    const Tensor scores = team_.scratch({tile_keys, count});
    const Tensor dweights = team_.scratch({tile_keys, count});
    const Tensor dq_columns = team_.scratch({size_, count});

    for (Index key = 0; key < head_.keys_seen(first + count - 1); key += tile_keys) {
      const Index keys = std::min(tile_keys, head_.keys.length() - key);
      multiply_any_shape(team_, keys_, key, keys, q_columns, {scores.data()});
      multiply_any_shape(team_, values_, key, keys, dy_columns, {dweights.data()});
      const cpu::Operand weights(team_, keys, count);
      const cpu::Operand dscores(team_, keys, count);
      for (Index i = 0; i < keys; ++i) {
        differentiate_softmax(queries, key + i, scores.data() + (i * count), dweights.data() + (i * count));
        weights.store(i, scores.data() + (i * count));
        dscores.store(i, dweights.data() + (i * count));
      }
      const auto add_to_keys = [&](float* gradient, const cpu::Operand& left, const cpu::Packed& right) {
        if (gradient == nullptr) return;
        multiply_any_shape(team_, left, 0, keys, right,
                           {gradient + head_.keys.offset(key), key_offsets_.data(), nullptr, true});
      };
      add_to_keys(args_.dvalues, weights, dy_rows);
      add_to_keys(args_.dkeys, dscores, q_rows);
      multiply_any_shape(team_, key_columns_[key / tile_keys], 0, size_,
                         pack_rows(team_, dscores, 0, dscores.padded_rows()),
                         {.data = dq_columns.data(), .accumulate = key > 0});
    }
    const Tensor dq = team_.scratch({count, head_.queries.padded_size()});
    transpose_words({dq_columns.data(), count}, size_, count, {dq.data(), dq.dim(1)});
    head_.queries.add_to(args_.dqueries, first, count, dq.data());
  }

  // Replaces one key's scores by its attention weights after dropout, and the weights' gradients by the
  // scores'.
  void differentiate_softmax(const Queries& queries, Index key, float* row, float* drow) const {
    const Word lane = hn::Iota(Words(), static_cast<std::uint32_t>(queries.first));
    const float scale = args_.op.scale;
    const float factor = scale * std::numbers::log2e_v<float>;
    for_each_vector(queries.count, [&, dropout = head_.dropout()](auto at) HWY_ATTR {
      const Real exponent = (at.load(row) * factor) - at.load(queries.log2_sums.data());
      // A masked score may be far above the others.
      const Real weight = rough_exp2(select(exponent > 1.0F, 1.0F, exponent));
      const Real kept = dropout.apply(weight, lane + static_cast<std::uint32_t>(at.column),
                                      static_cast<std::uint32_t>(key));
      at.store(row, kept);
      at.store(drow, ((kept * at.load(drow)) - (weight * at.load(queries.means.data()))) * scale);
    });
    if (!args_.op.causal) return;
    const Index masked = std::clamp<Index>(key - args_.op.query_offset - queries.first, 0, queries.count);
    std::fill_n(row, masked, 0.0F);
    std::fill_n(drow, masked, 0.0F);
  }

  Team& team_;
  const AttentionBackward& args_;
  const Head& head_;
  Index size_ = args_.op.head_size;
  Index width_ = args_.op.heads * size_;
  cpu::Operand keys_;
  cpu::Operand values_;
  std::vector<cpu::Operand> key_columns_;  // the transposed keys of each tile
  std::array<Index, tile_keys> key_offsets_{};
};
