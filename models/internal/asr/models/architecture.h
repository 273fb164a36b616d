#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "asr/data/front_end.h"
#include "asr/models/head.h"
#include "asr/models/layer.h"

namespace asr {

/// A model's feature extraction, encoder layers and head. docs/architectures.md describes the TOML form.
struct Architecture {
  FrontEndOptions features;
  LayerConfigs layers;
  std::shared_ptr<const HeadConfig> head = default_head();
  Initialization initialization = Initialization::fan_in;

  /// `origin` names the text in error messages.
  static Architecture parse(std::string_view toml, const std::string& origin);
  /// `name` is a preset's name or the path of a TOML file.
  static Architecture find(const std::string& name);
  static std::vector<std::string> presets();

  /// Writes out every default, so that changing a default later cannot change a stored model.
  std::string to_toml() const;

  FrameShape input() const { return {features.width(), 1}; }
  /// The encoder's number of weights, without biases and norms. It allocates nothing.
  double encoder_weights() const;
  /// The subsampling factor: feature frames for each output frame.
  Index time_stride() const;
  double output_frame_seconds() const;
  Index output_frames(Index feature_frames) const;
  /// The size of the largest activation, in values per feature frame.
  double widest_output() const;
  /// The length that every utterance is padded to, and may not exceed. Empty if there is none.
  std::optional<double> window_seconds() const;
  /// True if SpecAugment applies to the features. False if they are a waveform, or a mask layer does it.
  bool masks_features() const;
  /// Why the model is not causal, and so can stream only in overlapping windows. Empty if it is causal.
  std::optional<std::string> why_not_streaming() const;
};

}  // namespace asr
