// Convolution as im2col and GEMM, one cache-sized tile of unpadded output positions at a time.

#include "asr/kernels/convolution.h"

#include <algorithm>
#include <array>
#include <vector>

#include "cpu/gemm/matmul.h"
#include "cpu/grouped.h"
#include "cpu/int8/gemm.h"
#include "cpu/rows.h"

namespace asr::kernels {
namespace {

using cpu::Operand;
using cpu::Packed;
using cpu::Team;

// The im2col mapping: numbers the unpadded output positions (utterance, frame, band), and finds the input
// patch that one group reads at each.
class Patches {
 public:
  explicit Patches(const ConvolutionShape& shape)
      : shape_(shape), channels_(shape.input_channels / shape.groups), starts_{0} {
    for (Index utterance = 0; utterance < shape.output.batch; ++utterance) {
      starts_.push_back(starts_.back() + (shape.output.lengths[utterance] * shape.output_bands));
    }
  }

  Index count() const { return starts_.back(); }
  Index first_of(Index utterance) const { return starts_[utterance]; }
  Index size() const { return shape_.time.kernel * shape_.band.kernel * channels_; }
  Index outputs() const { return shape_.output_channels / shape_.groups; }
  Index weight_offset(Index group) const { return group * outputs() * size(); }

  Index output_offset(Index position, Index group) const {
    const Index utterance = utterance_of(position);
    const Index padded =
        (utterance * shape_.output.time * shape_.output_bands) + position - starts_[utterance];
    return (padded * shape_.output_channels) + (group * outputs());
  }

  // im2col: copies patches [first, first + rows) into the rows of `staged`, from `row` on.
  void stage(const float* x, Index first, Index rows, Index group, const Operand& staged, Index row) const {
    for (Index i = 0; i < rows; ++i) {
      Index filled = 0;
      for_each_run(first + i, group, [&](Index input, Index column, Index width) {
        if (column > filled) staged.clear(row + i, filled, column - filled);
        staged.store(row + i, column, width, x + input);
        filled = column + width;
      });
      staged.clear(row + i, filled, size() - filled);
    }
  }

  // The patch of a convolution with one group. It is copied to `spare` unless it is contiguous.
  const float* patch_at(const float* x, Index position, float* spare) const {
    const float* start = nullptr;
    Index contiguous = 0;
    for_each_run(position, 0, [&](Index input, Index column, Index width) {
      if (column == 0) start = x + input;
      if (start != nullptr && column == contiguous && x + input == start + column) contiguous += width;
    });
    if (contiguous == size()) return start;
    std::fill_n(spare, size(), 0.0F);
    for_each_run(position, 0, [&](Index input, Index column, Index width) {
      std::copy_n(x + input, width, spare + column);
    });
    return spare;
  }

  void scatter(const float* patch, Index position, Index group, float* dx) const {
    for_each_run(position, group, [&](Index input, Index column, Index width) {
      add_rows(dx + input, patch + column, width, dx + input);
    });
  }

 private:
  Index utterance_of(Index position) const {
    return std::ranges::upper_bound(starts_, position) - starts_.begin() - 1;
  }

  // Calls `visit(input offset, patch column, width)`, in order, for each contiguous run of unpadded input in
  // a patch.
  template <class Visit>
  void for_each_run(Index position, Index group, const Visit& visit) const {
    const Index utterance = utterance_of(position);
    const Index local = position - starts_[utterance];
    const Index time = (local / shape_.output_bands * shape_.time.stride) - shape_.time.pad_before;
    const Index band = (local % shape_.output_bands * shape_.band.stride) - shape_.band.pad_before;
    const Index time_end = std::min(shape_.time.kernel, shape_.input.lengths[utterance] - time);
    const Index band_begin = std::max<Index>(0, -band);
    const Index band_end = std::min(shape_.band.kernel, shape_.input_bands - band);
    const Index bands_a_run = shape_.groups == 1 ? band_end - band_begin : 1;
    for (Index dt = std::max<Index>(0, -time); dt < time_end; ++dt) {
      const Index frame = (utterance * shape_.input.time) + time + dt;
      for (Index db = band_begin; db < band_end; db += bands_a_run) {
        visit((((frame * shape_.input_bands) + band + db) * shape_.input_channels) + (group * channels_),
              ((dt * shape_.band.kernel) + db) * channels_, bands_a_run * channels_);
      }
    }
  }

  const ConvolutionShape& shape_;
  Index channels_;             // input channels per group
  std::vector<Index> starts_;  // each utterance's first output position, then the total number
};

// col2im. Patches overlap, so each thread takes whole utterances to avoid races.
void add_input_gradient(Team& team, const ConvolutionBackward& args, const Patches& patches, Index group) {
  const Packed weights = pack_backward(team, args.weight.values.from(patches.weight_offset(group)),
                                       patches.outputs(), patches.size());
  team.split(args.shape.output.batch, 1, [&](Team& member, Index begin, Index end) {
    const Operand dy(member, cpu::tile_rows, patches.outputs());
    const Tensor tile = member.scratch({cpu::tile_rows, patches.size()});
    float* const dpatches = tile.data();
    for (Index first = patches.first_of(begin); first < patches.first_of(end); first += cpu::tile_rows) {
      const Index count = std::min(cpu::tile_rows, patches.first_of(end) - first);
      for (Index i = 0; i < count; ++i) dy.store(i, args.dy.f32() + patches.output_offset(first + i, group));
      multiply(member, dy, 0, count, weights, {dpatches});
      for (Index i = 0; i < count; ++i)
        patches.scatter(dpatches + (i * patches.size()), first + i, group, args.dx.f32());
    }
  });
}

void add_filter_gradient(Team& team, const ConvolutionBackward& args, const Patches& patches, Index group) {
  const Index chunk = cpu::summed_rows(patches.count());  // limits the size of the im2col buffer
  for (Index first = 0; first < patches.count(); first += chunk) {
    const Index count = std::min(chunk, patches.count() - first);
    const Operand x(team, count, patches.size());
    const Operand dy(team, count, patches.outputs());
    team.split(count, cpu::rows_per_thread(patches.size()), [&](Team&, Index begin, Index end) {
      patches.stage(args.x.f32(), first + begin, end - begin, group, x, begin);
      for (Index i = begin; i < end; ++i)
        dy.store(i, args.dy.f32() + patches.output_offset(first + i, group));
    });
    add_weight_gradients(team, dy, {{x, args.dweight + patches.weight_offset(group)}});
  }
}

void add_bias_gradient(Team& team, const ConvolutionBackward& args) {
  const Index channels = args.shape.output_channels;
  const Index width = args.shape.output_bands * channels;
  const Tensor partial = team.zeros({team.size(), channels});
  float* const sums = partial.data();
  for_each_frame(team, args.shape.output, width, nullptr, [&](Team& member, const cpu::Frame& frame) {
    add_partial_sums(args.dy.f32() + (frame.row * width), args.shape.output_bands, channels, channels,
                     sums + (member.rank() * channels));
  });
  add_partial_sums(sums, team.size(), channels, channels, args.dbias);
}

void multiply_patches(Team& team, const ConvolutionForward& args) {
  const Patches patches(args.shape);
  const Index outputs = patches.outputs();
  for (Index group = 0; group < args.shape.groups; ++group) {
    const Packed weights = pack_forward(team, args.weight.values.from(patches.weight_offset(group)), outputs,
                                        patches.size(), args.weight.prepared);
    const float* bias = args.bias != nullptr ? args.bias + (group * outputs) : nullptr;
    for_each_tile(team, patches.count(), [&](Team& member, Index first, Index count) {
      const Operand x(member, count, patches.size());
      patches.stage(args.x.f32(), first, count, group, x, 0);
      std::array<Index, cpu::tile_rows> offsets{};
      for (Index i = 0; i < count; ++i) offsets[i] = patches.output_offset(first + i, group);
      multiply(member, x, 0, count, weights, {args.y.f32(), offsets.data(), bias});
    });
  }
  zero_padding(team, args.shape.output, args.shape.output_bands * args.shape.output_channels, args.y.f32());
}

void multiply_patches_in_int8(Team& team, const ConvolutionForward& args) {
  const Patches patches(args.shape);
  const cpu::Int8Product product{
      {args.weight.values.data, {patches.outputs(), patches.size()}}, args.y.f32(), args.bias};
  multiply(team, {.rows = patches.count(),
                  .input = [&](Index i, float* spare) { return patches.patch_at(args.x.f32(), i, spare); },
                  .products = {&product, 1},
                  .output_offset = [&](Index i) { return patches.output_offset(i, 0); },
                  .activation = args.activation});
  zero_padding(team, args.shape.output, args.shape.output_bands * args.shape.output_channels, args.y.f32());
}

void multiply_patches_backward(Team& team, const ConvolutionBackward& args) {
  const Patches patches(args.shape);
  for (Index group = 0; group < args.shape.groups; ++group) {
    if (args.dx) add_input_gradient(team, args, patches, group);
    if (args.dweight != nullptr) add_filter_gradient(team, args, patches, group);
  }
}

}  // namespace

void run(Team& team, const ConvolutionForward& args) {
  if (args.weight.values.type == DType::int8) {
    multiply_patches_in_int8(team, args);
  } else if (cpu::is_depthwise(args.shape)) {
    cpu::depthwise_forward(team, args);
  } else if (cpu::is_depthwise_2d(args.shape)) {
    cpu::depthwise_2d_forward(team, args);
  } else if (cpu::has_many_groups(args.shape)) {
    cpu::grouped_forward(team, args);
  } else {
    multiply_patches(team, args);
  }
}

void run(Team& team, const ConvolutionBackward& args) {
  if (cpu::is_depthwise(args.shape)) {
    cpu::depthwise_backward(team, args);
  } else if (cpu::is_depthwise_2d(args.shape)) {
    cpu::depthwise_2d_backward(team, args);
  } else if (cpu::has_many_groups(args.shape)) {
    cpu::grouped_backward(team, args);
  } else {
    multiply_patches_backward(team, args);
  }
  if (args.dbias != nullptr) add_bias_gradient(team, args);
}

}  // namespace asr::kernels
