#include "asr/kernels/greedy.h"

#include "cuda/greedy.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

// The row that this warp handles, in the kernels that use one warp per row.
__device__ Index row_of_warp() { return (Index{blockIdx.x} * blockDim.y) + threadIdx.y; }

Launch warp_for_each(Index rows, Index bytes) {
  constexpr unsigned warps = block_size / warp_size;
  return {{bytes}, blocks_for(rows, warps), {warp_size, warps}};
}

__global__ void __launch_bounds__(block_size)
    choose_classes_kernel(DeviceFrames frames, int classes, const float* logits, Choice* choices) {
  const Index row = row_of_warp();
  if (row >= frames.batch * frames.time || frames.time_of(row) >= frames.length(frames.utterance_of(row)))
    return;
  const Choice choice =
      choose_class(StoredLogits{logits + (row * classes)}, classes, static_cast<int>(frames.time_of(row)));
  if (threadIdx.x == 0) choices[row] = choice;
}

constexpr unsigned search_warps = 16;

// Calls `body(i)` for each i below `count`, spread over the block's threads, and then synchronises the block.
template <class Body>
__device__ void across_block(int count, Body body) {
  for (auto i = static_cast<int>((threadIdx.y * warp_size) + threadIdx.x); i < count;
       i += int{search_warps * warp_size})
    body(i);
  __syncthreads();
}

// y = the layer's convolution of its `window` of inputs, [taps, inputs], the oldest first. A warp takes four
// outputs at a time, to have many weight loads in flight.
__device__ void convolve_window(const PredictorLayer& layer, const float* window, float* y) {
  constexpr int together = 4;
  const int inputs = layer.inputs / layer.groups;
  for (int first = static_cast<int>(threadIdx.y) * together; first < layer.outputs;
       first += int{search_warps} * together) {
    std::array<const float*, together> weights{};
    std::array<const float*, together> x{};
    std::array<float, together> sums{};
    for (int k = 0; k < together; ++k) {
      const int output = std::min(first + k, layer.outputs - 1);
      weights[k] = layer.weight + (Index{output} * layer.taps * inputs);
      x[k] = window + (Index{output / (layer.outputs / layer.groups)} * inputs);
    }
    for (int tap = 0; tap < layer.taps; ++tap) {
#pragma unroll 4
      for (auto i = static_cast<int>(threadIdx.x); i < inputs; i += int{warp_size}) {
        for (int k = 0; k < together; ++k)
          sums[k] = fmaf(weights[k][(tap * inputs) + i], x[k][(tap * layer.inputs) + i], sums[k]);
      }
    }
#pragma unroll
    for (int k = 0; k < together; ++k) {
      const float sum = reduce_in_warp(sums[k], Sum());
      if (threadIdx.x == 0 && first + k < layer.outputs)
        y[first + k] = sum + (layer.bias != nullptr ? layer.bias[first + k] : 0);
    }
  }
  __syncthreads();
}

// Layer norm of y in place. Each warp computes the mean and variance for itself.
__device__ void normalize_in_block(const PredictorLayer& layer, float* y) {
  const auto mean_of = [&](auto term) {
    float sum = 0;
    for (auto i = static_cast<int>(threadIdx.x); i < layer.outputs; i += int{warp_size}) sum += term(y[i]);
    return reduce_in_warp(sum, Sum()) / static_cast<float>(layer.outputs);
  };
  const float mean = mean_of([](float value) { return value; });
  const float inverse =
      1 / sqrtf(mean_of([=](float value) { return (value - mean) * (value - mean); }) + layer.epsilon);
  __syncthreads();
  across_block(layer.outputs,
               [&](int i) { y[i] = fmaf((y[i] - mean) * inverse, layer.scale[i], layer.shift[i]); });
}

// Runs one predictor layer for one token. `y` holds its input on entry, and its output on return.
__device__ void step_layer(const PredictorLayer& layer, float* window, float* y) {
  float* newest = window + (Index{layer.taps - 1} * layer.inputs);
  across_block(layer.inputs, [&](int i) {
    for (float* tap = window + i; tap < newest; tap += layer.inputs) *tap = tap[layer.inputs];
    newest[i] = y[i];
  });
  convolve_window(layer, window, y);
  if (layer.scale != nullptr && !layer.norm_after_activation) normalize_in_block(layer, y);
  across_block(layer.outputs, [&](int i) {
    y[i] = DeviceActivation{layer.function, layer.ceiling}.values(Pack<1>{{y[i]}}).lanes[0];
  });
  if (layer.scale != nullptr && layer.norm_after_activation) normalize_in_block(layer, y);
  if (layer.residual) across_block(layer.outputs, [&](int i) { y[i] += newest[i]; });
}

struct StatelessModel {
  const float* embedding;
  const PredictorLayer* layers;
  int layer_count;
  PredictorLayer output;
  int widest;   // the size of the predictor's widest vector
  int windows;  // the total number of floats in its layers' input windows

  // The floats in a thread block's state: the predictor's vector, its input windows, the joint's hidden
  // values, and the logits.
  constexpr int state_size() const { return widest + windows + output.inputs + output.outputs; }
};

// `spilt` is the state in global memory, [batch, state_size], or null if it fits in shared memory.
__global__ void __launch_bounds__(search_warps* warp_size, 1)
    stateless_search_kernel(DeviceJoint joint, StatelessModel model, float* spilt, Index capacity,
                            EmittedLabel* labels) {
  const Index utterance = blockIdx.x;
  float* predicted = spilt != nullptr ? spilt + (utterance * model.state_size()) : shared_memory<float>();
  float* windows = predicted + model.widest;
  float* hidden = windows + model.windows;
  float* logits = hidden + joint.width;
  const auto predict = [&](int token) {
    const int width = model.layers[0].inputs;
    across_block(width, [&](int i) { predicted[i] = model.embedding[(Index{token} * width) + i]; });
    float* window = windows;
    for (const PredictorLayer* layer = model.layers; layer < model.layers + model.layer_count; ++layer) {
      step_layer(*layer, window, predicted);
      window += Index{layer->taps} * layer->inputs;
    }
  };
  across_block(model.windows, [&](int i) { windows[i] = 0; });

  const bool leads = threadIdx.x == 0 && threadIdx.y == 0;
  EmittedLabel* next = labels + (utterance * capacity);
  EmittedLabel end{joint.classes - 1, 0, 0, 0};
  int unseen = joint.classes - 1;  // the token to feed the predictor next, or -1 if none
  for (SearchCursor cursor{}; cursor.frame < joint.frames.length(utterance);) {
    if (unseen >= 0) predict(unseen);
    across_block(joint.width,
                 [&](int i) { hidden[i] = joint.hidden(utterance, cursor.frame, i, predicted[i]); });
    convolve_window(model.output, hidden, logits);
    const EmittedLabel label = joint.step(cursor, StoredLogits{logits});  // every warp gets the same
    if (std::isnan(label.log_probability)) {
      end.log_probability = NAN;
      break;
    }
    unseen = label.symbol;
    if (unseen >= 0 && leads) *next++ = label;
  }
  if (leads) *next = end;
}

struct WindowValues {
  DeviceJoint joint;
  const SearchCursor* cursors;
  const float* predicted;
  float* hidden;

  __device__ void operator()(Place<1> at) const {
    const Index column = at.offset % joint.width;
    const Index utterance = at.offset / joint.width / SearchRound::window;
    const Index time = cursors[utterance].frame + (at.offset / joint.width % SearchRound::window);
    hidden[at.offset] =
        time < joint.frames.length(utterance)
            ? joint.hidden(utterance, time, column, predicted[(utterance * joint.width) + column])
            : 0;
  }
};

__global__ void __launch_bounds__(block_size, 2)
    advance_cursors_kernel(DeviceJoint joint, SearchCursor* cursors, const float* logits,
                           std::int32_t* tokens, RoundOutcome* outcomes) {
  const Index utterance = row_of_warp();
  if (utterance >= joint.frames.batch) return;
  SearchCursor cursor = cursors[utterance];
  const Index first = cursor.frame;
  EmittedLabel label{-1, 0, 0, 0};
  while (label.symbol < 0 && !std::isnan(label.log_probability) &&
         cursor.frame < first + SearchRound::window && joint.frames_left(utterance, cursor) > 0) {
    const Index row = (utterance * SearchRound::window) + cursor.frame - first;
    label = joint.step(cursor, StoredLogits{logits + (row * joint.outputs)});
  }
  __syncwarp();  // every lane must read the cursor before it is overwritten
  if (threadIdx.x != 0) return;
  cursors[utterance] = cursor;
  tokens[utterance] = label.symbol;
  outcomes[utterance] = {label, joint.frames_left(utterance, cursor)};
}

struct CopyWhereEmitted {
  UpdateWhereEmitted args;

  __device__ void operator()(const auto& frame) const {
    if (args.tokens[frame.row] >= 0)
      frame.for_each([&](auto at) { at.store(args.state, at.load(args.next)); });
  }
};

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const ChooseClasses& args) {
  using namespace cuda;
  launch_kernel(gpu, choose_classes_kernel,
                warp_for_each(args.frames.batch * args.frames.time,
                              traffic_bytes(args.frames, args.classes, {4, sizeof(Choice)})),
                DeviceFrames(args.frames), extent(args.classes), args.logits, args.choices);
}

void run(cuda::Gpu& gpu, const StatelessSearch& args) {
  using namespace cuda;
  const SearchedJoint& joint = args.joint;
  const Tensor layers = gpu.workspace(args.layers.size_bytes());
  layers.upload(gpu.context(), args.layers.data(), args.layers.size_bytes());
  StatelessModel model{
      args.embedding,
      static_cast<const PredictorLayer*>(layers.raw()),
      extent(std::ssize(args.layers)),
      {extent(joint.width), extent(joint.outputs), 1, 1, args.output_weight, args.output_bias}};
  Index weights = joint.outputs * joint.width;
  for (const PredictorLayer& layer : args.layers) {
    model.widest = std::max({model.widest, layer.inputs, layer.outputs});
    model.windows = extent(model.windows + (Index{layer.taps} * layer.inputs));
    weights += Index{layer.outputs} * layer.taps * layer.inputs / layer.groups;
  }
  const std::size_t state_bytes = sizeof(float) * model.state_size();
  const Tensor spilt =
      state_bytes > shared_memory_limit ? gpu.scratch({joint.frames.batch, model.state_size()}) : Tensor();
  // The number of labels is not known here, so the FLOP count assumes one label per frame.
  const Launch launch{{traffic_bytes(joint.frames, joint.width, {4, 0, 4 * weights}),
                       2 * real_frames(joint.frames) * weights},
                      blocks_for(joint.frames.batch, 1),
                      {warp_size, search_warps},
                      spilt.defined() ? 0 : state_bytes};
  launch_kernel(gpu, stateless_search_kernel, launch, DeviceJoint(joint), model, spilt.data(), args.capacity,
                args.labels);
}

void run(cuda::Gpu& gpu, const ComputeWindow& args) {
  const SearchedJoint& joint = args.round.joint;
  const Index row_elements = joint.frames.batch * joint.width;
  for_each_index(gpu, row_elements * SearchRound::window, {8, 0, 4 * row_elements},
                 cuda::WindowValues{joint, args.round.cursors, args.predicted, args.hidden});
}

void run(cuda::Gpu& gpu, const AdvanceCursors& args) {
  const SearchedJoint& joint = args.round.joint;
  launch_kernel(
      gpu, cuda::advance_cursors_kernel,
      cuda::warp_for_each(joint.frames.batch, 4 * joint.frames.batch * SearchRound::window * joint.outputs),
      cuda::DeviceJoint(joint), args.round.cursors, args.logits, args.tokens, args.outcomes);
}

void run(cuda::Gpu& gpu, const UpdateWhereEmitted& args) {
  for_each_frame(gpu, {1, args.batch}, args.width, nullptr, {8, 4}, {{args.next, args.state}},
                 cuda::CopyWhereEmitted{args});
}

}  // namespace asr::kernels
