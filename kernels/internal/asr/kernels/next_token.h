#pragma once

// The two uses of a decoder's logits: choosing the next token, and the cross-entropy of the right one.

#include <cstdint>

#include "asr/core/random.h"
#include "asr/kernels/launch.h"

namespace asr::kernels {

/// Chooses each row's next token from softmax((logits + mask) / temperature). At a temperature of 0 it takes
/// the best, and of equals the first. Otherwise it samples, by adding Gumbel noise and taking the best. The
/// noise depends only on the key and the class, so a row's choice is the same in any batch.
struct ChooseTokens {
  /// The mask of a class that may not be chosen.
  static constexpr float forbidden = -1e30F;
  /// No noise makes up for this many nats times the temperature.
  static constexpr float noise_range = 20;

  /// A number in (0, 1), from which a class's noise is made.
  static constexpr float uniform(std::uint64_t key, Index token) {
    return (static_cast<float>(mix(key + static_cast<std::uint64_t>(token)) >> 41U) + 0.5F) * 0x1p-23F;
  }

  Index rows;
  Index classes;
  const float* logits;  // [rows, classes]
  const float* mask;    // [classes]
  float temperature;
  std::uint64_t key;
  std::int32_t* tokens;  // [rows]
  // [rows]: those of the chosen tokens, after the mask and without the temperature. NaN if a logit is NaN or
  // +inf.
  float* log_probabilities;
};

struct CrossEntropy {
  Frames frames;
  Index classes;
  const float* logits;         // [batch, time, classes]
  const std::int32_t* labels;  // [batch, time]; a negative label is ignored
  float* normalizers;          // [batch, time, 2]: the largest logit, and the log-sum-exp less that logit
};

struct CrossEntropyForward {
  CrossEntropy op;
  float* losses;  // [batch]: the sum over each utterance's labels
};

struct CrossEntropyBackward {
  CrossEntropy op;
  const float* dlosses;
  float* dlogits;
};

void run(cpu::Team& team, const ChooseTokens& args);
void run(cpu::Team& team, const CrossEntropyForward& args);
void run(cpu::Team& team, const CrossEntropyBackward& args);
void run(cuda::Gpu& gpu, const ChooseTokens& args);
void run(cuda::Gpu& gpu, const CrossEntropyForward& args);
void run(cuda::Gpu& gpu, const CrossEntropyBackward& args);

}  // namespace asr::kernels
