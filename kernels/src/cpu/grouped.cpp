// Grouped convolution without im2col. Each thread takes a group and copies its channels together, after which
// each frame's input patch is a contiguous run of memory that overlaps the next.

#include "cpu/grouped.h"

#include "asr/core/units.h"
#include "cpu/rows.h"
#include "cpu/team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/grouped.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "cpu/gemm/small_gemm-inl.h"

using cpu::Team;

// The cache block along the GEMM's depth, which keeps the active part of the right operand in the L1 cache.
constexpr Index block_depth = 128;
constexpr Index block_frames = Index{16} * register_rows;

// Locates one convolution group's channels in a [batch, time, width] array.
struct Channels {
  Channels(const Frames& all, Index width_of_all, Index groups, Index group)
      : frames(all),
        width(width_of_all),
        count(width / groups),
        first(group * count),
        padded(round_up(count, lanes)) {}

  Index offset(Index utterance, Index time) const {
    return (((utterance * frames.time) + time) * width) + first;
  }

  // A contiguous [rows, stride] copy of the group's channels from frame `start` on, with zeros outside the
  // utterance.
  Tensor copy(const Team& team, const float* array, Index utterance, Index start, Index rows,
              Index stride) const {
    Tensor dense = team.zeros({rows, stride});
    float* const to = dense.data();
    const Index end = std::min<Index>(start + rows, frames.lengths[utterance]);
    for (Index time = std::max<Index>(start, 0); time < end; ++time)
      std::copy_n(array + offset(utterance, time), count, to + ((time - start) * stride));
    return dense;
  }

  const Frames& frames;
  Index width;
  Index count;
  Index first;
  Index padded;
};

struct Group {
  Group(const ConvolutionShape& shape, Index group)
      : in(shape.input, shape.input_channels, shape.groups, group),
        out(shape.output, shape.output_channels, shape.groups, group),
        taps(shape.time.kernel),
        pad(shape.time.pad_before),
        patch(taps * in.count),
        weight_offset(out.first * patch) {}

  Channels in;
  Channels out;
  Index taps;
  Index pad;
  Index patch;
  Index weight_offset;
};

// Convolves `from` with `weights`, [taps * from.count, to.padded], and calls `take(offset, sums)` for each
// frame of `to`.
template <class Take>
void filter(const Team& team, const Channels& from, const float* array, const float* weights, Index taps,
            Index pad, const Channels& to, const Take& take) {
  const Index depth = taps * from.count;
  const Tensor sums = team.scratch({block_frames, to.padded});
  for (Index utterance = 0; utterance < to.frames.batch; ++utterance) {
    for (Index time = 0; time < to.frames.lengths[utterance]; time += block_frames) {
      const Index rows = std::min(block_frames, to.frames.lengths[utterance] - time);
      const Tensor window = from.copy(team, array, utterance, time - pad, rows + taps - 1, from.count);
      for (Index done = 0; done < depth; done += block_depth) {
        multiply_small(team, {window.data() + done, rows, std::min(block_depth, depth - done), from.count},
                       weights + (done * to.padded), to.padded, done > 0, sums.data());
      }
      for (Index row = 0; row < rows; ++row)
        take(to.offset(utterance, time + row), sums.data() + (row * to.padded));
    }
  }
}

void filter_groups(Team& team, const ConvolutionForward& args) {
  team.share(args.shape.groups, [&](Team& member, Index index) {
    const Group group(args.shape, index);
    const Channels& out = group.out;
    const Tensor weights = member.zeros({group.patch, out.padded});
    transpose_words({args.weight.values.f32() + group.weight_offset, group.patch}, out.count, group.patch,
                    {weights.data(), out.padded});
    filter(member, group.in, args.x.f32(), weights.data(), group.taps, group.pad, out,
           [&](Index offset, const float* sums) {
             std::copy_n(sums, out.count, args.y.f32() + offset);
             if (args.bias != nullptr)
               add_rows(sums, args.bias + out.first, out.count, args.y.f32() + offset);
           });
  });
  zero_padding(team, args.shape.output, args.shape.output_channels, args.y.f32());
}

// The input's gradient is the same convolution applied to dy, with the taps reversed.
void add_input_gradient(const Team& team, const ConvolutionBackward& args, const Group& group) {
  const Channels& in = group.in;
  const Tensor weights = team.zeros({group.taps, group.out.count, in.padded});
  float* to = weights.data();
  for (Index tap = group.taps - 1; tap >= 0; --tap) {
    for (Index output = 0; output < group.out.count; ++output, to += in.padded)
      std::copy_n(args.weight.values.f32() + group.weight_offset + (output * group.patch) + (tap * in.count),
                  in.count, to);
  }
  filter(team, group.out, args.dy.f32(), weights.data(), group.taps, group.taps - 1 - group.pad, in,
         [&](Index offset, const float* sums) {
           add_rows(args.dx.f32() + offset, sums, in.count, args.dx.f32() + offset);
         });
}

void add_filter_gradient(const Team& team, const ConvolutionBackward& args, const Group& group) {
  const Channels& out = group.out;
  const Tensor sums = team.zeros({group.patch, out.padded});
  for (Index utterance = 0; utterance < out.frames.batch; ++utterance) {
    for (Index time = 0; time < out.frames.lengths[utterance]; time += block_depth) {
      const Index rows = std::min(block_depth, out.frames.lengths[utterance] - time);
      const Tensor window = group.in.copy(team, args.x.f32(), utterance, time - group.pad,
                                          rows + group.taps - 1, group.in.count);
      const Tensor dy = out.copy(team, args.dy.f32(), utterance, time, rows, out.padded);
      multiply_small(team, LeftOperand{window.data(), rows, group.patch, group.in.count}.transposed(),
                     dy.data(), out.padded, true, sums.data());
    }
  }
  const Tensor own = team.scratch({out.count, group.patch});
  transpose_words({sums.data(), out.padded}, group.patch, out.count, {own.data(), group.patch});
  add_partial_sums(own.data(), 1, 0, own.elements(), args.dweight + group.weight_offset);
}

void filter_groups_backward(Team& team, const ConvolutionBackward& args) {
  team.share(args.shape.groups, [&](Team& member, Index index) {
    const Group group(args.shape, index);
    if (args.dx) add_input_gradient(member, args, group);
    if (args.dweight != nullptr) add_filter_gradient(member, args, group);
  });
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

HWY_EXPORT(filter_groups);
void cpu::grouped_forward(Team& team, const ConvolutionForward& args) {
  HWY_DYNAMIC_DISPATCH(filter_groups)(team, args);
}

HWY_EXPORT(filter_groups_backward);
void cpu::grouped_backward(Team& team, const ConvolutionBackward& args) {
  HWY_DYNAMIC_DISPATCH(filter_groups_backward)(team, args);
}

}  // namespace asr::kernels
#endif
