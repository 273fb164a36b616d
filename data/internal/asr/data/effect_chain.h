#pragma once

#include <span>
#include <vector>

#include "asr/core/function_ref.h"
#include "asr/data/effect.h"
#include "asr/data/front_end.h"
#include "asr/data/manifest.h"

namespace asr {

/// Feature extraction with augmentation effects applied between its stages. It is immutable, so threads may
/// share one.
class EffectChain {
 public:
  /// A callback that says whether this many feature frames are enough for the utterance's transcript.
  using Fit = FunctionRef<bool(Index frames)>;

  /// Parses the effects, and decodes every noise recording once to check it. Throws if a noise source has no
  /// usable recording.
  EffectChain(std::span<const std::string> effects, FrontEnd front_end, int threads);

  bool empty() const { return effects_.empty(); }
  /// The noise recordings of the overlay effects by source, including those that were skipped.
  const std::map<std::filesystem::path, Manifest>& noises() const { return noises_; }

  /// Computes augmented features. `progress` is the completed fraction of training, from 0 to 1.
  std::vector<float> features(std::vector<float> samples, double progress, Random random, Fit fit) const;
  /// Applies only the effects that act on the waveform, and returns the augmented samples.
  std::vector<float> waveform(std::vector<float> samples, double progress, Random random) const;

 private:
  class Pass;

  std::vector<Effect> effects_;
  FrontEnd front_end_;
  std::map<std::filesystem::path, Manifest> noises_;
};

}  // namespace asr
