#include "asr/kernels/next_token.h"
#include "cuda/greedy.cuh"
#include "cuda/softmax.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

// A thread block takes each row.
__global__ void __launch_bounds__(block_size) choose_tokens_kernel(ChooseTokens args) {
  const float* logits = args.logits + (blockIdx.x * args.classes);
  const auto classes = static_cast<int>(args.classes);
  const auto masked = [=](int token) { return logits[token] + args.mask[token]; };
  Choice choice = choose_class(masked, classes, 0);
  if (args.temperature > 0) {
    const float largest = masked(choice.symbol);
    const auto noisy = [=](int token) {
      const float logit = masked(token);
      if (logit < largest - (ChooseTokens::noise_range * args.temperature)) return ChooseTokens::forbidden;
      return logit - (args.temperature * logf(-logf(ChooseTokens::uniform(args.key, token))));
    };
    choice.symbol = choose_class(noisy, classes, 0).symbol;
    choice.log_probability += masked(choice.symbol) - largest;
  }
  if (threadIdx.x != 0) return;
  args.tokens[blockIdx.x] = choice.symbol;
  args.log_probabilities[blockIdx.x] = choice.log_probability;
}

struct StoreNormalizers {
  const float* logits;
  Normalizer* normalizers;

  __device__ void operator()(const auto& frame) const {
    const Normalizer normalizer = normalizer_of(frame, [&](auto at) { return at.load(logits); });
    if (frame.leads()) normalizers[frame.row] = normalizer;
  }
};

struct SumCrossEntropies {
  CrossEntropyForward args;

  __device__ void operator()(Place<1> utterance) const {
    const CrossEntropy& op = args.op;
    const auto* normalizers = reinterpret_cast<const Normalizer*>(op.normalizers);
    float loss = 0;
    for (Index time = 0; time < op.frames.lengths[utterance.offset]; ++time) {
      const Index row = (utterance.offset * op.frames.time) + time;
      if (op.labels[row] >= 0) loss -= normalizers[row](op.logits[(row * op.classes) + op.labels[row]]);
    }
    args.losses[utterance.offset] = loss;
  }
};

struct CrossEntropySlopes {
  CrossEntropyBackward args;

  template <int N>
  __device__ void operator()(const Frame<N>& frame) const {
    const Index label = args.op.labels[frame.row];
    if (label < 0) return;
    const Normalizer log_probability = reinterpret_cast<const Normalizer*>(args.op.normalizers)[frame.row];
    const float upstream = args.dlosses[frame.utterance];
    frame.for_each([&](auto at) {
      Pack<N> slopes = at.load(args.op.logits);
      for (int lane = 0; lane < N; ++lane) {
        const float target = at.column.offset + lane == label ? 1 : 0;
        slopes.lanes[lane] = upstream * (expf(log_probability(slopes.lanes[lane])) - target);
      }
      at.add(args.dlogits, slopes);
    });
  }
};

// A kernel's arguments may hold no host pointer.
template <class Args>
Args for_device(Args args) {
  args.op.frames.host_lengths = nullptr;
  return args;
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const ChooseTokens& args) {
  cuda::launch_kernel(gpu, cuda::choose_tokens_kernel,
                      {{4 * (args.rows + 1) * args.classes},
                       cuda::blocks_for(args.rows, 1),
                       cuda::block_size,
                       cuda::reduction_bytes},
                      args);
}

void run(cuda::Gpu& gpu, const CrossEntropyForward& args) {
  const CrossEntropy& op = args.op;
  cuda::for_each_frame(
      gpu, op.frames, op.classes, nullptr, {4, 8}, {{op.logits}},
      cuda::StoreNormalizers{op.logits, reinterpret_cast<cuda::Normalizer*>(op.normalizers)});
  cuda::for_each_index(gpu, op.frames.batch, {4, 0, 16 * cuda::real_frames(op.frames)},
                       cuda::SumCrossEntropies{cuda::for_device(args)});
}

void run(cuda::Gpu& gpu, const CrossEntropyBackward& args) {
  const CrossEntropy& op = args.op;
  cuda::for_each_frame(gpu, op.frames, op.classes, nullptr, {12, 12}, {{op.logits, args.dlogits}},
                       cuda::CrossEntropySlopes{cuda::for_device(args)});
}

}  // namespace asr::kernels
