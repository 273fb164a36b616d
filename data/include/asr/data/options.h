#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace asr {

/// The style of text normalisation. `automatic` detects the style from the text.
enum class Normalize : std::uint8_t { automatic, standard, turkish, off };

/// Data augmentation settings. Speed perturbation is applied first, then any effects, then SpecAugment.
struct Augmentation {
  /// Speed perturbation factors. Every epoch draws one for each utterance.
  std::vector<double> speeds{0.9, 1.0, 1.1};
  int frequency_masks = 2;
  int frequency_mask_bands = 15;  ///< Maximum width of a frequency mask, in bands.
  int time_masks = 2;
  int time_mask_frames = 20;
  double time_mask_share = 0.1;      ///< A time mask also covers at most this fraction of the utterance.
  std::vector<std::string> effects;  ///< Further augmentations, such as "reverb[p=0.2]".

  static Augmentation none() { return {.speeds = {1.0}, .frequency_masks = 0, .time_masks = 0}; }
};

}  // namespace asr
