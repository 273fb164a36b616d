#include "asr/kernels/group_norm.h"

#include <cmath>
#include <vector>

#include "asr/core/units.h"
#include "cpu/rows.h"
#include "cpu/team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/group_norm.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

using cpu::Frame;
using cpu::Team;

// Each run of this many frames is summed in f32, and the runs in f64, since an utterance may have millions of
// frames.
constexpr Index run_frames = 64;

// Two partial sums for each channel and each run of frames. The callback `sum(utterance, first row, rows,
// sums)` adds them to a zeroed buffer.
class RunSums {
 public:
  RunSums(Team& team, const GroupNormShape& shape, FunctionRef<void(Index, Index, Index, float*)> sum)
      : shape_(shape),
        runs_(divide_up(shape.frames.time, run_frames)),
        sums_(team.zeros({shape.frames.batch, runs_, 2, shape.width})) {
    team.split(shape.frames.batch * runs_, 1, [&](Team&, Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        const Index utterance = i / runs_;
        const Index run = i % runs_;
        if (rows(utterance, run) <= 0) continue;
        sum(utterance, (utterance * shape.frames.time) + (run * run_frames), rows(utterance, run),
            of(utterance, run));
      }
    });
  }

  // Calls `visit(channel, rows, first sum, second sum)` for each channel in each of an utterance's runs of
  // frames.
  template <class Visit>
  void for_each(Index utterance, const Visit& visit) const {
    for (Index run = 0; rows(utterance, run) > 0; ++run) {
      const float* sums = of(utterance, run);
      const auto count = static_cast<double>(rows(utterance, run));
      for (Index channel = 0; channel < shape_.width; ++channel)
        visit(channel, count, sums[channel], sums[shape_.width + channel]);
    }
  }

 private:
  Index rows(Index utterance, Index run) const {
    return std::min(run_frames, shape_.frames.lengths[utterance] - (run * run_frames));
  }
  float* of(Index utterance, Index run) const {
    return sums_.data() + (((utterance * runs_) + run) * 2 * shape_.width);
  }

  const GroupNormShape& shape_;
  Index runs_;
  Tensor sums_;
};

// Turns each channel's sum over an utterance into the mean of that channel's group.
void average_groups(const GroupNormShape& shape, Index utterance, const std::vector<double>& sums,
                    float* means) {
  const Index size = shape.width / shape.groups;
  const auto count = static_cast<double>(size * std::max(shape.frames.lengths[utterance], 1));
  for (Index first = 0; first < shape.width; first += size) {
    double total = 0;
    for (Index i = 0; i < size; ++i) total += sums[first + i];
    std::fill_n(means + first, size, static_cast<float>(total / count));
  }
}

void find_moments(Team& team, const GroupNormForward& args) {
  const Index width = args.shape.width;
  // Computes each run's mean, then its squared deviations while the run is still in cache.
  const RunSums runs(team, args.shape, [&](Index, Index first, Index rows, float* sums) HWY_ATTR {
    const float* x = args.x + (first * width);
    add_partial_sums(x, rows, width, width, sums);
    for_each_vector(width, [=](auto at) HWY_ATTR {
      const Real mean = at.load(sums) / static_cast<float>(rows);
      Real squares = 0.0F;
      for (Index row = 0; row < rows; ++row) {
        const Real centred = at.load(x + (row * width)) - mean;
        squares = mul_add(centred, centred, squares);
      }
      at.store(sums, mean);
      at.store(sums + width, squares);
    });
  });
  for (Index utterance = 0; utterance < args.shape.frames.batch; ++utterance) {
    float* means = args.moments + (2 * utterance * width);
    float* inverses = means + width;
    std::vector<double> sums(width);
    runs.for_each(utterance,
                  [&](Index channel, double rows, double mean, double) { sums[channel] += rows * mean; });
    average_groups(args.shape, utterance, sums, means);
    sums.assign(width, 0);
    runs.for_each(utterance, [&](Index channel, double rows, double mean, double squares) {
      sums[channel] += squares + (rows * (mean - means[channel]) * (mean - means[channel]));
    });
    average_groups(args.shape, utterance, sums, inverses);
    for (Index channel = 0; channel < width; ++channel)
      inverses[channel] = 1 / std::sqrt(inverses[channel] + args.epsilon);
  }
}

void group_norm_forward(Team& team, const GroupNormForward& args) {
  const Index width = args.shape.width;
  find_moments(team, args);
  for_each_frame(team, args.shape.frames, width, args.y, [&](Team&, const Frame& frame) HWY_ATTR {
    const float* x = args.x + (frame.row * width);
    const float* moments = args.moments + (2 * frame.utterance * width);
    float* y = args.y + (frame.row * width);
    for_each_vector(width, [=, scale = args.scale, shift = args.shift](auto at) HWY_ATTR {
      const Real n = (at.load(x) - at.load(moments)) * at.load(moments + width);
      at.store(y, mul_add(n, at.load(scale), at.load(shift)));
    });
  });
}

// With n the normalised input and g = dy * scale: dx += (g - mean(g) - n * mean(g * n)) / deviation.
void group_norm_backward(Team& team, const GroupNormBackward& args) {
  const Index width = args.shape.width;
  const auto normalized = [&](auto at, Index utterance, Index row) HWY_ATTR {
    const float* moments = args.moments + (2 * utterance * width);
    return (at.load(args.x + (row * width)) - at.load(moments)) * at.load(moments + width);
  };
  const RunSums runs(team, args.shape, [&](Index utterance, Index first, Index rows, float* sums) HWY_ATTR {
    for (Index row = first; row < first + rows; ++row) {
      for_each_vector(width, [&](auto at) HWY_ATTR {
        const Real upstream = at.load(args.dy + (row * width));
        at.store(sums, at.load(sums) + upstream);
        at.store(sums + width, mul_add(upstream, normalized(at, utterance, row), at.load(sums + width)));
      });
    }
  });

  std::vector<float> means(args.shape.frames.batch * 2 * width);  // mean(g), then mean(g * n)
  for (Index utterance = 0; utterance < args.shape.frames.batch; ++utterance) {
    std::vector<double> dshift(width);
    std::vector<double> dscale(width);
    runs.for_each(utterance, [&](Index channel, double, double plain, double weighted) {
      dshift[channel] += plain;
      dscale[channel] += weighted;
    });
    const auto use = [&](std::vector<double>& sums, float* gradient, Index which) {
      for (Index channel = 0; channel < width; ++channel) {
        if (gradient != nullptr) gradient[channel] += static_cast<float>(sums[channel]);
        sums[channel] *= args.scale[channel];
      }
      average_groups(args.shape, utterance, sums, &means[((2 * utterance) + which) * width]);
    };
    use(dshift, args.dshift, 0);
    use(dscale, args.dscale, 1);
  }
  if (args.dx == nullptr) return;

  for_each_frame(team, args.shape.frames, width, nullptr, [&](Team&, const Frame& frame) HWY_ATTR {
    const float* own = &means[2 * frame.utterance * width];
    const float* inverses = args.moments + (((2 * frame.utterance) + 1) * width);
    float* dx = args.dx + (frame.row * width);
    for_each_vector(width, [&](auto at) HWY_ATTR {
      const Real g = at.load(args.dy + (frame.row * width)) * at.load(args.scale);
      const Real centre =
          mul_add(normalized(at, frame.utterance, frame.row), at.load(own + width), at.load(own));
      at.store(dx, mul_add(g - centre, at.load(inverses), at.load(dx)));
    });
  });
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

ASR_CPU_KERNEL(GroupNormForward, group_norm_forward)
ASR_CPU_KERNEL(GroupNormBackward, group_norm_backward)

}  // namespace asr::kernels
#endif
