#include "asr/models/heads/cached_decoder.h"

#include "asr/core/check.h"
#include "asr/kernels/gather.h"
#include "asr/layers/gather.h"

namespace asr {

CachedDecoder::CachedDecoder(Context& ctx, const AttentionDecoderHead& head, const Sequence& encoded,
                             Index max_rows)
    : ctx_(ctx), head_(head), max_rows_(max_rows) {
  const AttentionDecoderConfig& config = head.config();
  const Index heads = config.block.heads;
  const Sequence operand = as_matmul_input(ctx, encoded);
  for (const DecoderBlock& block : head.blocks()) {
    tokens_.emplace_back(ctx, max_rows, config.positions, encoded.width(), heads);
    frames_.push_back(KvCache::of_frames(ctx, operand, block.cross_key, block.cross_value, heads));
  }
  for (const Index aligned : config.alignment_heads) {
    Tensor& queries = queries_[aligned / heads];
    if (!queries.defined()) queries = Tensor::empty(ctx, {config.positions * max_rows, encoded.width()});
  }
}

void CachedDecoder::set_rows(std::vector<std::int32_t> windows) {
  require(std::ssize(windows) <= max_rows_, "the decoder has room for {} rows, not {}", max_rows_,
          windows.size());
  windows_ = Lengths(ctx_, std::move(windows));
  row_count_ = Lengths(ctx_, {static_cast<std::int32_t>(rows())});
  device_trails_ = Tensor::from_host(ctx_, {rows(), head_.config().positions}, trails_);
}

void CachedDecoder::start(std::vector<std::int32_t> windows) {
  position_ = 0;
  trails_.clear();
  for (std::int32_t row = 0; row < std::ssize(windows); ++row)
    trails_.insert(trails_.end(), head_.config().positions, row);
  set_rows(std::move(windows));
}

void CachedDecoder::keep(std::span<const Index> parents) {
  std::vector<std::int32_t> windows;
  std::vector<std::int32_t> trails;
  for (const Index parent : parents) {
    const Trail history = trail(parent);
    trails.insert(trails.end(), history.begin(), history.end());
    trails.insert(trails.end(), head_.config().positions - position_,
                  static_cast<std::int32_t>(windows.size()));
    windows.push_back(windows_.host()[parent]);
  }
  trails_ = std::move(trails);
  set_rows(std::move(windows));
}

CachedDecoder::Trail CachedDecoder::trail(Index row) const {
  const auto first = trails_.begin() + (row * head_.config().positions);
  return {first, first + position_};
}

Sequence CachedDecoder::step(const Tensor& tokens) {
  require_tensor(ctx_, "decoder", "the tokens", tokens, {rows()}, DType::i32);
  const Index width = head_.embedding().dim(1);
  const Sequence embedded{Tensor::empty(ctx_, {1, rows(), width}), row_count_};
  const auto* const ids = tokens.data<std::int32_t>();
  if (head_.is_int8()) {
    launch_on_cpu(ctx_, kernels::GatherInt8{rows(), ids, head_.embedding(), embedded.values.data()});
  } else {
    launch(ctx_,
           kernels::GatherForward{rows(), width, ids, head_.embedding().data(), embedded.values.data()});
  }
  const auto to_tokens = [&](std::size_t block, const Sequence& x) {
    return tokens_[block].self_attend(ctx_, x, ModuleAccess::weights_of(head_.blocks()[block].attention),
                                      device_trails_, position_);
  };
  const auto to_frames = [&](std::size_t block, const Sequence& x) {
    const auto kept = queries_.find(static_cast<Index>(block));
    const Index first = position_ * max_rows_;
    return frames_[block].cross_attend(
        ctx_, ModuleAccess::branch(ctx_, head_.blocks()[block].cross_query, x), windows_,
        kept != queries_.end() ? kept->second.slice(first, first + rows()) : Tensor());
  };
  Sequence hidden =
      head_.run_blocks(ctx_, add_row(ctx_, embedded, head_.positions(), position_), to_tokens, to_frames);
  ++position_;
  return hidden;
}

std::vector<float> CachedDecoder::alignment_scores(std::span<const Index> heads,
                                                   std::span<const Query> queries, Index frames) const {
  std::vector<std::int32_t> places;
  std::vector<std::int32_t> windows;
  for (const Query& query : queries) {
    places.push_back(static_cast<std::int32_t>((query.position * max_rows_) + query.row));
    windows.push_back(query.window);
  }
  const Lengths slots(ctx_, std::move(windows));
  const Index per_block = head_.config().block.heads;
  const Tensor scores = Tensor::empty(ctx_, {std::ssize(heads), std::ssize(queries), frames});
  Tensor gathered;
  for (Index i = 0; i < std::ssize(heads); ++i) {
    const Index block = heads[i] / per_block;
    if (i == 0 || block != heads[i - 1] / per_block) gathered = gather_rows(ctx_, queries_.at(block), places);
    frames_[block].score(ctx_, gathered, slots, heads[i] % per_block,
                         scores.slice(i, i + 1).reshape({std::ssize(queries), frames}));
  }
  return scores.to_host(ctx_);
}

}  // namespace asr
