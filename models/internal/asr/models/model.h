#pragma once

#include <filesystem>
#include <vector>

#include "asr/decoder/transcript.h"
#include "asr/models/network.h"
#include "asr/models/stored_model.h"

namespace asr {

/// A front end, an encoder and a head, with their parameters on one device.
class Model {
 public:
  /// The prefix of parameters that only training needs. A model file leaves them out.
  static constexpr std::string_view training_prefix = "training.";

  /// Parameters that `source` does not supply are initialised randomly from the seed.
  Model(Context& ctx, ModelDescription description, std::uint64_t seed, Parameters::Source source = {});
  /// On the CPU, it uses the stored weights in place, without a copy.
  Model(Context& ctx, const StoredModel& stored);

  const ModelDescription& description() const { return description_; }
  const Architecture& architecture() const { return description_.architecture; }
  const FrontEnd& front_end() const { return front_end_; }
  const Network& encoder() const { return encoder_; }
  const Head& head() const { return *head_; }
  Parameters& parameters() { return parameters_; }
  const Parameters& parameters() const { return parameters_; }

  /// For LoRA: says that a parameter stays as the base model has it, so that a run need not store it.
  void leave_to_base(const std::string& parameter) { of_base_.insert(parameter); }
  bool has_base() const { return !of_base_.empty(); }
  /// The parameters that are not left to a base model.
  std::vector<Parameter> own_parameters() const;

  /// Caches packed or bf16 copies of weights where that is worth the memory: all weights on a GPU with room
  /// to spare, and otherwise only those of an autoregressive head, which a search uses at every label.
  void keep_prepared_weights(Context& ctx, WeightAccess::Users users) const;

  int sample_rate() const { return front_end_.options().sample_rate; }
  Index output_frames(Index samples) const;
  double output_frame_seconds() const { return output_frame_seconds_; }
  Index encoder_width() const { return encoder_.output_width(); }

  /// Runs the encoder on each utterance's features, [frames, bands].
  Sequence encode(Context& ctx, std::span<const std::vector<float>> features,
                  const ForwardOptions& options = {}) const;
  Sequence encode(Context& ctx, const Sequence& features, const ForwardOptions& options = {}) const {
    return encoder_.forward(ctx, features, options);
  }
  /// Greedy search. On a GPU, the search runs there too. Only an attention decoder needs `hints`.
  std::vector<ScoredPath> search_greedily(Context& ctx, const Sequence& encoded,
                                          const SearchHints& hints = {}) const;
  std::vector<Transcript> decode_greedily(Context& ctx, const Sequence& encoded,
                                          const SearchHints& hints = {}) const;

  /// Those of a CPU model's weight matrices that can be stored as bf16 or int8, converted to that type.
  std::vector<Parameter> matrices_as(DType type, int threads) const;

  /// Only a model on the CPU can save its matrices in another type than f32. One that has a base writes a
  /// LoRA file, whose `lora_keys` must be in `more`.
  void save(Context& ctx, const std::filesystem::path& path, Metadata more = {},
            DType matrices = DType::f32) const {
    prepare_save(ctx, path, std::move(more), matrices)();
  }
  /// Copies the weights to the host now, and returns a function that writes the file later, on any thread.
  std::function<void()> prepare_save(Context& ctx, const std::filesystem::path& path, Metadata more = {},
                                     DType matrices = DType::f32) const;

 private:
  ModelDescription description_;
  FrontEnd front_end_;
  double output_frame_seconds_;
  Parameters parameters_;
  Network encoder_;
  std::unique_ptr<const Head> head_;
  std::set<std::string> of_base_;
};

/// Downloads a batch, as one [frames, width] array for each utterance, without the padding.
std::vector<std::vector<float>> to_host_rows(Context& ctx, const Sequence& batch);

}  // namespace asr
