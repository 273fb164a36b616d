#include "cpu/lstm_layout.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "asr/core/units.h"

namespace asr::kernels::cpu {

PackedFrames::PackedFrames(const Frames& frames) : utterances_(frames.batch), starts_{0} {
  const auto length = [&](Index utterance) { return frames.lengths[utterance]; };
  std::iota(utterances_.begin(), utterances_.end(), 0);
  std::ranges::stable_sort(utterances_, std::greater(), length);
  for (Index time = 0; frames.batch > 0 && time < length(utterances_[0]); ++time) {
    for (const Index utterance : utterances_) {
      if (time < length(utterance)) padded_rows_.push_back((utterance * frames.time) + time);
    }
    starts_.push_back(std::ssize(padded_rows_));
  }
}

Rows PackedFrames::rows_at(const Lane& lane, Index step) const {
  const Index time = lane.direction == 0 ? step : steps() - 1 - step;
  const auto row = [&](Index slot) { return std::min(starts_[time] + slot, starts_[time + 1]); };
  return {row(lane.begin), row(lane.end) - row(lane.begin)};
}

Tensor PackedFrames::gather_state(const Team& team, const float* state, Index direction, Index width) const {
  const Index batch = std::ssize(utterances_);
  Tensor slots = team.zeros({batch, width});
  for (Index slot = 0; state != nullptr && slot < batch; ++slot) {
    std::copy_n(state + (((direction * batch) + utterance(slot)) * width), width,
                slots.data() + (slot * width));
  }
  return slots;
}

void for_each_lane(Team& team, const LstmShape& shape, FunctionRef<void(Team&, const Lane&)> body) {
  constexpr Index fewest_slots = 4;  // with fewer utterances, the recurrent GEMM is memory-bound
  const Index batch = shape.frames.batch;
  if (batch == 0) return;
  if (4 * shape.hidden * shape.outputs() * size_of(team.matmul_type()) > cacheable_bytes) {
    for (Index direction = 0; direction < shape.directions; ++direction) body(team, {direction, 0, batch});
    return;
  }
  const Index slices = std::clamp<Index>(team.size() / shape.directions, 1, divide_up(batch, fewest_slots));
  team.split(shape.directions * slices, 1, [&](Team& member, Index begin, Index end) {
    for (Index lane = begin; lane < end; ++lane) {
      const Index slice = lane % slices;
      body(member, {lane / slices, batch * slice / slices, batch * (slice + 1) / slices});
    }
  });
}

}  // namespace asr::kernels::cpu
