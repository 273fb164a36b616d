#pragma once

// Greedy search on a GPU, so that only its choices cross the bus. On the CPU, decoder/ searches the logits
// where they lie.

#include <cstdint>
#include <span>

#include "asr/kernels/pointwise.h"

namespace asr::kernels {

/// The best class at a frame; of equal ones, the first.
struct Choice {
  std::int32_t symbol;
  std::int32_t frame;
  float log_probability;  // NaN if a logit is NaN or +inf
};

struct ChooseClasses {
  Frames frames;
  Index classes;
  const float* logits;  // [batch, time, classes]
  Choice* choices;      // [batch, time]; the padding is left as it was
};

/// A transducer's joint network. The blank is the last class.
struct SearchedJoint {
  Frames frames;
  Index width;
  Index classes;
  Index most_labels_a_frame;
  Activation function;
  const float* encoded;  // [batch, time, width]: projected, with the joint's bias
};

/// A causal convolution, or with one tap a linear layer, and the steps that follow it.
struct PredictorLayer {
  int inputs;
  int outputs;
  int taps;
  int groups;
  const float* weight;  // [outputs, taps, inputs / groups]
  const float* bias;    // or null
  const float* scale;   // null for no layer norm
  const float* shift;
  float epsilon;
  float ceiling;
  Activation function;
  bool norm_after_activation;
  bool residual;
};

/// The whole search with a stateless predictor, in f32: a block takes an utterance from start to end.
struct StatelessSearch {
  SearchedJoint joint;
  const float* embedding;                  // [classes, layers[0].inputs]; the blank's row starts a transcript
  std::span<const PredictorLayer> layers;  // on the host; the last is the projection to the joint
  const float* output_weight;              // [classes, width]
  const float* output_bias;
  Index capacity;
  /// [batch, capacity]. An utterance's labels end with a blank, whose log-probability is NaN if any was.
  Choice* labels;
};

/// Where an utterance's search stands between rounds.
struct SearchCursor {
  std::int32_t frame;
  std::int32_t written;  // labels, on this frame
};

/// With a recurrent predictor, all utterances play rounds together. In each, an utterance scores a window of
/// frames, and moves to its first label or past the window.
struct SearchRound {
  static constexpr Index window = 8;

  SearchedJoint joint;
  SearchCursor* cursors;  // [batch]
};

struct ComputeWindow {
  SearchRound round;
  const float* predicted;  // [batch, width]
  float* hidden;           // [batch, window, width]
};

struct AdvanceCursors {
  SearchRound round;
  const float* logits;   // [batch, window, classes]
  std::int32_t* tokens;  // [batch]: the label that was written, or -1
  Choice* choices;       // [batch]: the same, with the cursor's new frame
};

/// state = next, in the rows whose token is not -1.
struct UpdateWhereEmitted {
  Index batch;
  Index width;
  const std::int32_t* tokens;
  const float* next;
  float* state;
};

void run(cuda::Gpu& gpu, const ChooseClasses& args);
void run(cuda::Gpu& gpu, const StatelessSearch& args);
void run(cuda::Gpu& gpu, const ComputeWindow& args);
void run(cuda::Gpu& gpu, const AdvanceCursors& args);
void run(cuda::Gpu& gpu, const UpdateWhereEmitted& args);

}  // namespace asr::kernels
