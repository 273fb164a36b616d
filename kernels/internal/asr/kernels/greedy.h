#pragma once

// Greedy CTC and transducer decoding on a GPU, so that only the chosen labels are copied to the host. On the
// CPU, the decoder library reads the logits directly.

#include <cstdint>
#include <span>

#include "asr/core/function_ref.h"
#include "asr/kernels/pointwise.h"

namespace asr::kernels {

/// The argmax class of a frame. A tie goes to the lowest class.
struct Choice {
  std::int32_t symbol;
  std::int32_t frame;
  float log_probability;  // NaN if any of the frame's logits is NaN or +inf
};

struct ChooseClasses {
  Frames frames;
  Index classes;
  const float* logits;  // [batch, time, classes]
  Choice* choices;      // [batch, time]; entries for padding frames are not written
};

/// The joint network of a transducer that is being decoded. The blank is the last class.
struct SearchedJoint {
  Frames frames;
  Index width;
  Index classes;
  Index outputs;  // the logits of one step: the classes, and then a TDT's durations
  Index most_labels_a_frame;
  Activation function;
  const float* encoded;  // [batch, time, width]: the encoder's projected output plus the joint's bias
  const std::int32_t* durations;  // [outputs - classes]; null for an RNN-T
};

/// The result of one step of greedy transducer search.
struct EmittedLabel {
  std::int32_t symbol;  // -1 if the step emitted no label
  std::int32_t frame;
  std::int32_t duration;  // always 1 for an RNN-T
  float log_probability;  // NaN if the step met a NaN
};

/// One layer of a stateless predictor: a causal convolution (a linear layer if it has one tap), with its
/// layer norm, activation and residual connection.
struct PredictorLayer {
  int inputs;
  int outputs;
  int taps;
  int groups;
  const float* weight;  // [outputs, taps, inputs / groups]
  const float* bias;    // null if there is no bias
  const float* scale;   // the layer norm's scale; null if there is no layer norm
  const float* shift;
  float epsilon;
  float ceiling;
  Activation function;
  bool norm_after_activation;
  bool residual;
};

/// Greedy transducer decoding with a stateless predictor, in one f32 kernel. Each thread block decodes one
/// whole utterance.
struct StatelessSearch {
  SearchedJoint joint;
  const float* embedding;                  // [classes, layers[0].inputs]; the blank's row is the start symbol
  std::span<const PredictorLayer> layers;  // in host memory; the last layer projects to the joint's width
  const float* output_weight;              // [outputs, width]
  const float* output_bias;
  Index capacity;
  EmittedLabel* labels;  // [batch, capacity]; a blank ends each utterance's labels
};

/// An utterance's position in a greedy transducer search, kept between rounds.
struct SearchCursor {
  std::int32_t frame;
  std::int32_t written;  // the number of labels emitted on this frame so far
};

/// What one round of a batched search did for one utterance.
struct RoundOutcome {
  EmittedLabel label;
  std::int32_t frames_left;
};

/// One layer of a predictor: an LSTM with no projection, norm, activation or residual connection.
struct PredictorLstm {
  Index inputs;
  Index hidden;
  const float* input;      // [4 * hidden, inputs]
  const float* recurrent;  // [4 * hidden, hidden]
  const float* bias;       // [4 * hidden]
};

/// Batched greedy decoding with a predictor of plain LSTMs. Each round takes one step of every utterance,
/// with its matrix multiplications in cuBLAS.
struct LstmSearch {
  SearchedJoint joint;
  const float* embedding;                 // [classes, layers[0].inputs]; the blank's row is the start symbol
  std::span<const PredictorLstm> layers;  // in host memory
  const float* projection;                // [width, the last layer's hidden]
  const float* output_weight;             // [outputs, width]
  const float* output_bias;
  /// Returns how many rounds to queue next, or 0 to end the search. It may read the last rounds' `outcomes`.
  FunctionRef<Index()> next_rounds;
  RoundOutcome* outcomes;  // [rounds, batch]
};

/// One round of batched greedy decoding with any other recurrent predictor. Each utterance scores a window of
/// frames, then advances to the first frame that emits a label, or past the window if none does.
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
  const float* logits;     // [batch, window, outputs]
  std::int32_t* tokens;    // [batch]: the emitted label, or -1 if there was none
  RoundOutcome* outcomes;  // [batch]
};

/// Updates the predictor's state (state = next) only for the utterances that emitted a label, whose token is
/// not -1.
struct UpdateWhereEmitted {
  Index batch;
  Index width;
  const std::int32_t* tokens;
  const float* next;
  float* state;
};

void run(cuda::Gpu& gpu, const ChooseClasses& args);
void run(cuda::Gpu& gpu, const StatelessSearch& args);
void run(cuda::Gpu& gpu, const LstmSearch& args);
void run(cuda::Gpu& gpu, const ComputeWindow& args);
void run(cuda::Gpu& gpu, const AdvanceCursors& args);
void run(cuda::Gpu& gpu, const UpdateWhereEmitted& args);

}  // namespace asr::kernels
