// The CTC forward-backward algorithm on a GPU, in probabilities with a separate exponent (`Wide`).
//
// Only the recursion is serial in time, so only it runs as a thread block for each utterance and direction,
// with one barrier per frame. The softmax before it and the posteriors after it take all frames at once. Slot
// s of a sweep holds the s-th label that it meets and the blank before that; the last slot has only a blank.

#include "asr/kernels/ctc.h"

#include "cuda/softmax.cuh"
#include "cuda/sweeps.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

struct Transcripts {
  explicit Transcripts(const CtcProblem& problem)
      : counts(problem.label_frames.lengths),
        labels(problem.labels),
        longest(problem.label_frames.time),
        blank(problem.blank) {}

  __device__ const std::int32_t* of(Index utterance) const { return labels + (utterance * longest); }

  const std::int32_t* counts;
  const std::int32_t* labels;
  Index longest;
  Index blank;
};

struct Emit {
  Transcripts transcripts;
  FrameStrides strides;
  const float* logits;
  Normalizer* normalizers;
  float* emissions;  // [batch, time, 1 + longest]: the log-probability of the blank, then of each label

  __device__ void operator()(const auto& frame) const {
    const auto stored = frame.at_row(strides.row(frame.utterance, frame.time));
    const Normalizer log_probability = normalizer_of(stored, [&](auto at) { return at.load(logits); });
    if (frame.leads()) normalizers[frame.row] = log_probability;
    for (Index i = threadIdx.x; i <= transcripts.counts[frame.utterance]; i += blockDim.x) {
      const Index symbol = i == 0 ? transcripts.blank : transcripts.of(frame.utterance)[i - 1];
      emissions[(frame.row * (1 + transcripts.longest)) + i] =
          log_probability(logits[(stored.row * frame.width) + symbol]);
    }
  }
};

struct CtcSweeps {
  DeviceFrames frames;
  Transcripts transcripts;
  const float* emissions;
  // [2, batch, time, longest]: alpha, and beta before its frame's emission. Null for inference.
  Wide* masses;
  Wide* likelihoods;  // [2, batch]
  SweepStates states;
};

// One thread block's alpha or beta recursion over one utterance. Beta is alpha with both axes reversed.
class Sweep {
 public:
  __device__ explicit Sweep(const CtcSweeps& all)
      : all_(all), frames_(all.frames.lengths[blockIdx.x]), count_(all.transcripts.counts[blockIdx.x]) {}

  // Runs the recursion and returns the likelihood. Its mantissa is NaN if a frame's logits hold NaN or +inf.
  __device__ Wide run() const {
    Wide* blanks = all_.states.row(0);
    Wide* before = all_.states.row(1);  // label states, shifted by one so that slot 0 reads a zero
    Wide* after = all_.states.row(2);
    for (int slot = first_slot(); slot <= count_; slot += stride()) {
      blanks[slot] = {1, slot == 0 ? 0 : wide_zero_exponent};
      before[slot] = after[slot] = {1, wide_zero_exponent};
    }
    __syncthreads();

    bool valid = true;
    Emission ahead = emission(0, first_slot());
    for (int step = 0; step < frames_; ++step) {
      // Emissions are loaded one frame ahead, so that the recursion never waits for global memory.
      const Emission first = ahead;
      ahead = emission(step + 1, first_slot());
      valid = valid && !std::isnan(first.blank);
      for (int slot = first_slot(); slot <= count_; slot += stride()) {
        advance(step, slot, slot == first_slot() ? first : emission(step, slot), blanks, before, after);
      }
      Wide* const spent = before;
      before = after;
      after = spent;
      __syncthreads();
    }
    return valid ? blanks[count_] + before[count_] : Wide{NAN, 0};
  }

 private:
  struct Emission {
    float blank;
    float label;
  };

  __device__ static bool backward() { return blockIdx.y == 1; }
  __device__ static int first_slot() { return static_cast<int>(threadIdx.x); }
  __device__ static int stride() { return static_cast<int>(blockDim.x); }
  __device__ Index time_of(int step) const { return backward() ? frames_ - 1 - step : step; }
  __device__ Index label_of(int slot) const { return backward() ? count_ - 1 - slot : slot; }

  __device__ Emission emission(int step, int slot) const {
    if (step >= frames_) return {};
    const float* row =
        all_.emissions + (((blockIdx.x * all_.frames.time) + time_of(step)) * all_.states.slots);
    return {row[0], slot < count_ ? row[1 + label_of(slot)] : 0};
  }

  __device__ void advance(int step, int slot, Emission emitted, Wide* blanks, const Wide* before,
                          Wide* after) const {
    const bool has_label = slot < count_;
    const std::int32_t* labels = all_.transcripts.of(blockIdx.x);
    const bool repeats = has_label && slot > 0 && labels[label_of(slot)] == labels[label_of(slot - 1)];
    const CtcPair arriving =
        ctc_arrivals({blanks[slot], before[has_label ? slot + 1 : 0]}, before[slot], repeats ? 1 : 0);
    blanks[slot] = arriving.blank * wide_exp(emitted.blank);
    if (!has_label) return;
    const Wide label = arriving.label * wide_exp(emitted.label);
    after[slot + 1] = label;
    if (all_.masses == nullptr) return;
    const Index row = (sweep_index() * all_.frames.time) + time_of(step);
    all_.masses[(row * all_.transcripts.longest) + label_of(slot)] = backward() ? arriving.label : label;
  }

  const CtcSweeps& all_;
  int frames_;
  int count_;
};

__global__ void __launch_bounds__(widest_sweep) sweep_kernel(CtcSweeps all) {
  const Sweep sweep(all);
  const Wide likelihood = sweep.run();
  if (threadIdx.x == 0) all.likelihoods[sweep_index()] = likelihood;
}

struct FinalizeCtcLoss {
  CtcSweeps all;
  float* losses;

  __device__ double loss_of(Index sweep) const {
    const Wide likelihood = all.likelihoods[sweep];
    return negative_log(likelihood.mantissa, likelihood.exponent);
  }

  __device__ void operator()(Place<1> at) const {
    const Index utterance = at.offset;
    const double loss = loss_of(utterance);
    const double again = all.masses != nullptr ? loss_of(all.frames.batch + utterance) : loss;
    losses[utterance] = checked_loss(loss, again, all.frames.lengths[utterance]);
  }
};

struct Posteriors {
  CtcSweeps all;
  float* posteriors;

  __device__ void operator()(const auto& frame) const {
    const Wide likelihood = all.likelihoods[frame.utterance];
    const Wide* alphas = all.masses + (frame.row * frame.width);
    const Wide* betas = alphas + (all.frames.batch * all.frames.time * frame.width);
    for (Index i = threadIdx.x; i < all.transcripts.counts[frame.utterance]; i += blockDim.x) {
      posteriors[(frame.row * frame.width) + i] = posterior(alphas[i], betas[i], likelihood);
    }
  }
};

// A linked list of the transcript positions that have the same class, so that one thread sums their
// posteriors in a fixed order.
struct Link {
  std::int32_t next;  // the next position with this class; 0 at the end of the list
  std::int32_t is_first;
};

struct Chain {
  Transcripts transcripts;
  Link* links;  // [batch, longest]

  __device__ void operator()(Place<1> at) const {
    const Index utterance = at.offset / transcripts.longest;
    const auto own = static_cast<std::int32_t>(at.offset % transcripts.longest);
    const std::int32_t count = transcripts.counts[utterance];
    if (own >= count) return;
    const std::int32_t* labels = transcripts.of(utterance);
    std::int32_t earlier = own - 1;
    std::int32_t later = own + 1;
    while (earlier >= 0 && labels[earlier] != labels[own]) --earlier;
    while (later < count && labels[later] != labels[own]) ++later;
    links[at.offset] = {later < count ? later : 0, earlier < 0 ? 1 : 0};
  }
};

struct AddLogitGradients {
  Transcripts transcripts;
  const Link* links;
  FrameStrides strides;
  const float* logits;
  const float* losses;
  const Normalizer* normalizers;
  const float* posteriors;
  const float* dlosses;
  float* dlogits;

  __device__ void operator()(const auto& frame) const {
    if (!std::isfinite(losses[frame.utterance])) return;
    const float dloss = dlosses[frame.utterance];
    const Normalizer log_probability = normalizers[frame.row];
    const auto share = [=](float logit) { return dloss * expf(log_probability(logit)); };
    const auto stored = frame.at_row(strides.row(frame.utterance, frame.time));
    stored.for_each([&](auto at) { at.add(dlogits, each(share, at.load(logits))); });
    sync_along_x();

    float* row = dlogits + (stored.row * frame.width);
    const Link* chains = links + (frame.utterance * transcripts.longest);
    const float* of_labels = posteriors + (frame.row * transcripts.longest);
    float of_all = 0;
    for (Index first = threadIdx.x; first < transcripts.counts[frame.utterance]; first += blockDim.x) {
      if (chains[first].is_first == 0) continue;
      float of_class = of_labels[first];
      for (Index i = chains[first].next; i != 0; i = chains[i].next) of_class += of_labels[i];
      row[transcripts.of(frame.utterance)[first]] -= dloss * of_class;
      of_all += of_class;
    }
    of_all = reduce_along_x(of_all, Sum());
    if (frame.leads()) row[transcripts.blank] -= dloss * (1 - of_all);
  }
};

void ctc_forward(const Gpu& gpu, const CtcForward& args) {
  const CtcProblem& problem = args.problem;
  const Frames& frames = problem.frames;
  const Transcripts transcripts(problem);
  const Index slots = transcripts.longest + 1;
  const bool training = args.posteriors != nullptr;
  const SweepPlan plan(gpu, frames.batch, slots, training);

  const Tensor emissions = gpu.scratch({frames.batch, frames.time, slots});
  const Tensor masses =
      training ? gpu.scratch({2, frames.batch, frames.time, transcripts.longest, 2}) : Tensor();
  const Tensor likelihoods = gpu.scratch({2, frames.batch, 2});
  const CtcSweeps all{frames,        transcripts,        emissions.data(),
                      wides(masses), wides(likelihoods), plan.states()};

  for_each_frame(gpu, frames, problem.classes, nullptr, {4, 8 + (4 * slots)}, {{problem.logits}},
                 Emit{transcripts, problem.strides(), problem.logits,
                      reinterpret_cast<Normalizer*>(args.normalizers), emissions.data()});
  launch_kernel(gpu, sweep_kernel,
                plan.launch({traffic_bytes(frames, slots, {4}) +
                             traffic_bytes(frames, transcripts.longest, {training ? 16 : 0})}),
                all);
  for_each_index(gpu, frames.batch, {24}, FinalizeCtcLoss{all, args.losses});
  if (training)
    for_each_frame(gpu, frames, transcripts.longest, nullptr, {20}, {}, Posteriors{all, args.posteriors});
}

void ctc_backward(const Gpu& gpu, const CtcBackward& args) {
  const CtcProblem& problem = args.problem;
  const Transcripts transcripts(problem);
  const Tensor storage = gpu.scratch({problem.frames.batch, transcripts.longest, 2}, DType::i32);
  auto* links = static_cast<Link*>(storage.raw());
  for_each_index(gpu, problem.frames.batch * transcripts.longest, {12}, Chain{transcripts, links});
  for_each_frame(gpu, problem.frames, problem.classes, nullptr, {12, 8 + (4 * transcripts.longest)},
                 {{problem.logits, args.dlogits}},
                 AddLogitGradients{transcripts, links, problem.strides(), problem.logits, args.losses,
                                   reinterpret_cast<const Normalizer*>(args.normalizers), args.posteriors,
                                   args.dlosses, args.dlogits});
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const CtcForward& args) { cuda::ctc_forward(gpu, args); }

void run(cuda::Gpu& gpu, const CtcBackward& args) { cuda::ctc_backward(gpu, args); }

}  // namespace asr::kernels
