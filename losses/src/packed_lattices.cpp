#include "packed_lattices.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "asr/core/check.h"
#include "asr/core/units.h"

namespace asr {
namespace {

Index sum_of(const Lengths& lengths) {
  return std::accumulate(lengths.host().begin(), lengths.host().end(), Index{0});
}

}  // namespace

std::vector<std::int32_t> PackedLattices::widths(const Lengths& frames, std::span<const Labels> labels,
                                                 Index band_width) {
  std::vector<std::int32_t> widths;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    const Index count = std::ssize(labels[row]);
    // A band of w positions lets a frame emit w - 1 labels, so this is the narrowest band that fits the
    // transcript.
    const Index needed = 1 + divide_up<Index>(count, std::max(frames.host()[row], 1));
    widths.push_back(static_cast<std::int32_t>(
        band_width > 0 ? std::min(std::max(band_width, needed), count + 1) : count + 1));
  }
  return widths;
}

PackedLattices::PackedLattices(Context& ctx, Lengths frames, Index time, std::span<const Labels> labels,
                               Index blank, const Band& band)
    : frames_(std::move(frames)), time_(time), labels_(ctx, labels), blank_(blank), starts_(band.starts) {
  const std::vector<std::int32_t> kept = widths(frames_, labels, band.width);
  std::vector<std::int64_t> offsets{0};
  for (std::size_t row = 0; row < kept.size(); ++row) {
    const Index nodes = Index{frames_.host()[row]} * kept[row];
    require(nodes <= std::numeric_limits<std::int32_t>::max(), ErrorKind::unsupported,
            "a lattice of {} x {} nodes is too large; split the utterance", frames_.host()[row], kept[row]);
    offsets.push_back(offsets.back() + nodes);
  }
  nodes_ = offsets.back();
  widths_ = Tensor::from_host(ctx, {std::ssize(kept)}, kept);
  offsets_ = Tensor::from_host(ctx, {std::ssize(offsets)}, offsets);
}

kernels::Lattices PackedLattices::view() const {
  return {.batch = frames_.batch(),
          .time = time_,
          .longest = labels_.values.dim(1),
          .nodes = nodes_,
          .blank = blank_,
          .frames = frames_.device().data<std::int32_t>(),
          .counts = labels_.lengths.device().data<std::int32_t>(),
          .labels = labels_.values.data<std::int32_t>(),
          .widths = widths_.data<std::int32_t>(),
          .offsets = offsets_.data<std::int64_t>(),
          .starts = starts_.data<std::int32_t>(),
          .real_frames = sum_of(frames_),
          .real_positions = sum_of(labels_.lengths) + frames_.batch()};
}

}  // namespace asr
