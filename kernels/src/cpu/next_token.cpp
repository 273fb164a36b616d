#include "asr/kernels/next_token.h"

#include <cmath>

#include "cpu/rows.h"
#include "cpu/team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/next_token.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "cpu/softmax-inl.h"

using cpu::Frame;
using cpu::Team;

Index best_after_noise(const ChooseTokens& args, const float* logits, float largest) {
  const float least = largest - (ChooseTokens::noise_range * args.temperature);
  Index best = 0;
  float best_score = std::numeric_limits<float>::lowest();
  for (Index token = 0; token < args.classes; ++token) {
    if (!(logits[token] >= least)) continue;
    const float noise = -std::log(-std::log(ChooseTokens::uniform(args.key, token)));
    if (const float score = logits[token] + (args.temperature * noise); score > best_score) {
      best = token;
      best_score = score;
    }
  }
  return best;
}

void choose_tokens(Team& team, const ChooseTokens& args) {
  team.split(
      args.rows, cpu::rows_per_thread(args.classes), [&](Team& member, Index begin, Index end) HWY_ATTR {
        const Tensor masked = member.scratch({args.classes});
        for (Index row = begin; row < end; ++row) {
          add_rows(args.logits + (row * args.classes), args.mask, args.classes, masked.data());
          const Normalizer normalizer = normalizer_of(masked.data(), args.classes);
          const Index token = best_after_noise(args, masked.data(), normalizer.largest);
          args.tokens[row] = static_cast<std::int32_t>(token);
          args.log_probabilities[row] = (masked.data()[token] - normalizer.largest) - normalizer.log_sum;
        }
      });
}

void cross_entropy_forward(Team& team, const CrossEntropyForward& args) {
  const CrossEntropy& op = args.op;
  auto* const normalizers = reinterpret_cast<Normalizer*>(op.normalizers);
  for_each_frame(team, op.frames, op.classes, nullptr, [&](Team&, const Frame& frame) HWY_ATTR {
    normalizers[frame.row] = normalizer_of(op.logits + (frame.row * op.classes), op.classes);
  });
  for (Index utterance = 0; utterance < op.frames.batch; ++utterance) {
    float loss = 0;
    for (Index time = 0; time < op.frames.lengths[utterance]; ++time) {
      const Index row = (utterance * op.frames.time) + time;
      if (op.labels[row] < 0) continue;
      loss -= (op.logits[(row * op.classes) + op.labels[row]] - normalizers[row].largest) -
              normalizers[row].log_sum;
    }
    args.losses[utterance] = loss;
  }
}

void cross_entropy_backward(Team& team, const CrossEntropyBackward& args) {
  const CrossEntropy& op = args.op;
  for_each_frame(team, op.frames, op.classes, nullptr, [&](Team&, const Frame& frame) HWY_ATTR {
    if (op.labels[frame.row] < 0) return;
    const Normalizer normalizer = reinterpret_cast<const Normalizer*>(op.normalizers)[frame.row];
    const float* logits = op.logits + (frame.row * op.classes);
    float* const dlogits = args.dlogits + (frame.row * op.classes);
    const float upstream = args.dlosses[frame.utterance];
    for_each_vector(op.classes, [=](auto at) HWY_ATTR {
      const Real probability = bounded_exp(normalizer.log_probability(at.load(logits)));
      at.store(dlogits, mul_add(probability, upstream, at.load(dlogits)));
    });
    dlogits[op.labels[frame.row]] -= upstream;
  });
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

ASR_CPU_KERNEL(ChooseTokens, choose_tokens)
ASR_CPU_KERNEL(CrossEntropyForward, cross_entropy_forward)
ASR_CPU_KERNEL(CrossEntropyBackward, cross_entropy_backward)

}  // namespace asr::kernels
#endif
