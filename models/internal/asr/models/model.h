#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "asr/data/alphabet.h"
#include "asr/data/text.h"
#include "asr/decoder/transcript.h"
#include "asr/models/network.h"
#include "asr/models/tensor_file.h"

namespace asr {

/// Everything about a model but its weights.
struct ModelDescription {
  Architecture architecture;
  TextRules text_rules;
  Alphabet alphabet;

  Metadata to_metadata() const;
};

/// An opened model file.
struct StoredModel {
  static constexpr FileFormat format{"asr-model", 1};

  /// `path` is a model file, or a run directory for its best model (its last, before any was validated).
  explicit StoredModel(const std::filesystem::path& path);

  TensorFile file;
  ModelDescription description;
};

class Model {
 public:
  /// Parameters that `source` does not give are drawn from the seed.
  Model(Context& ctx, ModelDescription description, std::uint64_t seed, Parameters::Source source = {});
  /// Uses the stored weights in place.
  Model(Context& ctx, const StoredModel& stored);

  const ModelDescription& description() const { return description_; }
  const FrontEnd& front_end() const { return front_end_; }
  Parameters& parameters() { return parameters_; }
  const Parameters& parameters() const { return parameters_; }

  Index output_frames(Index samples) const;
  double output_frame_seconds() const;

  /// From each utterance's features, [frames, bands].
  Sequence logits(Context& ctx, std::span<const std::vector<float>> features) const;
  std::vector<Transcript> decode(Context& ctx, const Sequence& logits) const;

  void save(Context& ctx, const std::filesystem::path& path) const;

 private:
  ModelDescription description_;
  FrontEnd front_end_;
  Parameters parameters_;
  Network network_;
};

}  // namespace asr
