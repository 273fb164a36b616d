#pragma once

#include <span>
#include <vector>

#include "asr/core/function_ref.h"
#include "asr/data/effect.h"
#include "asr/data/front_end.h"
#include "asr/data/manifest.h"

namespace asr {

/// A front end with effects between its stages. Immutable, so threads may share one.
class EffectChain {
 public:
  /// Whether the transcript can be written in so many frames.
  using Fit = FunctionRef<bool(Index frames)>;

  /// Decodes every noise once. Throws if a source has none that is usable.
  EffectChain(std::span<const std::string> effects, FrontEnd front_end, int threads);

  bool empty() const { return effects_.empty(); }
  /// The overlays' clips, with those that were skipped.
  const std::map<std::filesystem::path, Manifest>& noises() const { return noises_; }

  /// `progress` is the share of the run that is done.
  std::vector<float> features(std::vector<float> samples, double progress, Random random, Fit fit) const;
  /// Only the effects on the waveform.
  std::vector<float> waveform(std::vector<float> samples, double progress, Random random) const;

 private:
  class Pass;

  std::vector<Effect> effects_;
  FrontEnd front_end_;
  std::map<std::filesystem::path, Manifest> noises_;
};

}  // namespace asr
