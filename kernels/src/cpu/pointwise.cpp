#include "asr/kernels/pointwise.h"

#include "asr/core/random.h"
#include "cpu/rows.h"
#include "cpu/team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/pointwise.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "math/activations-inl.h"
#include "math/dropout-inl.h"

using cpu::Frame;
using cpu::Team;

template <class Body>
void with_functor(Activation function, const Body& body) {
  switch (function) {
    case Activation::relu: body(Relu{}); break;
    case Activation::clipped_relu: body(ClippedRelu{}); break;
    case Activation::tanh: body(Tanh{}); break;
    case Activation::sigmoid: body(Sigmoid{}); break;
  }
}

void activation_forward(Team& team, const ActivationForward& args) {
  with_functor(args.function, [&]<class Functor>(Functor) HWY_ATTR {
    for_each_frame(team, args.frames, args.width, args.y, [&](Team&, const Frame& frame) HWY_ATTR {
      const float* x = args.x + (frame.row * args.width);
      float* y = args.y + (frame.row * args.width);
      for_each_vector(args.width, [=](auto at) HWY_ATTR { at.store(y, Functor::value(at.load(x))); });
    });
  });
}

void activation_backward(Team& team, const ActivationBackward& args) {
  with_functor(args.function, [&]<class Functor>(Functor) HWY_ATTR {
    for_each_frame(team, args.frames, args.width, nullptr, [&](Team&, const Frame& frame) HWY_ATTR {
      const float* x = args.x + (frame.row * args.width);
      const float* dy = args.dy + (frame.row * args.width);
      float* dx = args.dx + (frame.row * args.width);
      for_each_vector(args.width, [=](auto at) HWY_ATTR {
        at.store(dx, mul_add(Functor::slope(at.load(x)), at.load(dy), at.load(dx)));
      });
    });
  });
}

void dropout(Team& team, const Dropout& args) {
  float* fresh = args.accumulate ? nullptr : args.y;
  for_each_frame(team, args.frames, args.width, fresh, [&](Team&, const Frame& frame) HWY_ATTR {
    const std::uint64_t key = Random(args.key).fork(args.utterances[frame.utterance]).fork(frame.time).key();
    const float* x = args.x + (frame.row * args.width);
    float* y = args.y + (frame.row * args.width);
    const Word lane = hn::Iota(Words(), 0);
    for_each_vector(args.width, [=, rate = args.rate](auto at) HWY_ATTR {
      const Real kept = at.load(x) * dropout_factor(key, lane + static_cast<std::uint32_t>(at.column), rate);
      at.store(y, fresh == nullptr ? kept + at.load(y) : kept);
    });
  });
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

ASR_CPU_KERNEL(ActivationForward, activation_forward)
ASR_CPU_KERNEL(ActivationBackward, activation_backward)
ASR_CPU_KERNEL(Dropout, dropout)

void run(cpu::Team& team, const AddForward& args) {
  for_each_frame(team, args.frames, args.width, args.y, [&](cpu::Team&, const cpu::Frame& frame) {
    const Index start = frame.row * args.width;
    add_rows(args.a + start, args.b + start, args.width, args.y + start);
  });
}

void run(cpu::Team& team, const AddBackward& args) {
  for_each_frame(team, args.frames, args.width, nullptr, [&](cpu::Team&, const cpu::Frame& frame) {
    const Index start = frame.row * args.width;
    for (float* dx : {args.da, args.db}) {
      if (dx != nullptr) add_rows(dx + start, args.dy + start, args.width, dx + start);
    }
  });
}

}  // namespace asr::kernels
#endif
