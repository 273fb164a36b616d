#pragma once

#include <functional>

#include "asr/core/function_ref.h"
#include "asr/decoder/alignment.h"
#include "asr/inference/decoder.h"
#include "asr/inference/shared_model.h"

namespace asr {

/// What `Recognizer` is made of: a model and a search, over recordings of any length. Threads may share
/// it. Its context must outlive it.
class Transcriber {
 public:
  using Recordings = std::span<const std::span<const float>>;
  /// Gives a recording's next samples, and none at its end.
  using Source = FunctionRef<std::span<const float>()>;
  /// Searches the same recordings at each call.
  using Rerun = std::function<std::vector<Transcript>(const Decoder&)>;

  enum class Keep : std::uint8_t { words, logits_too };

  struct Result {
    Transcript transcript;
    Index samples = 0;
    std::vector<float> logits;  ///< [frames, classes], if kept. Those of digital silence say "blank".
  };

  Transcriber(Context& ctx, const StoredModel& model, const SearchOptions& search = {});
  /// Shares the other's model.
  Transcriber(const Transcriber& other, const SearchOptions& search);

  const SharedModel& shared() const { return *shared_; }
  const Model& model() const { return model_; }
  /// Of the model, for messages.
  const std::string& name() const { return name_; }
  const Decoder& decoder() const { return decoder_; }
  /// What a user should be told about the model and the language model.
  const std::vector<std::string>& notes() const { return notes_; }
  int sample_rate() const { return model_.front_end().options().sample_rate; }

  std::vector<Result> transcribe(Recordings recordings, Keep keep = Keep::words) const;
  /// Holds only some minutes of it at a time.
  Result transcribe(Source source, Keep keep = Keep::words) const;

  /// Times the words of `text`, which keep their own case and punctuation.
  Result align(Source source, std::string_view text, Mismatch mismatch = Mismatch::allowed) const;
  /// Runs the encoder once, on each recording whole.
  Rerun prepare(Recordings recordings) const;

 private:
  /// What was found in a clip.
  struct Hearing {
    std::vector<ScoredPath> results{1};
    std::vector<float> logits;
  };
  class Joiner;

  std::vector<Hearing> hear(Recordings clips, const Decoder& decoder, Keep keep) const;
  /// Gives all of it to the joiner, and returns its length in samples.
  Index hear_in_chunks(Source source, Joiner& joiner) const;
  static std::function<void(std::span<const float>)> logit_sink(Keep keep, Result& result);

  /// Also sets the notes.
  Decoder make_decoder(SearchOptions search);

  std::shared_ptr<const SharedModel> shared_;
  const Model& model_ = shared_->model();
  std::string name_;
  std::vector<std::string> original_labels_;
  std::function<BundledLanguageModel()> find_language_model_;
  std::vector<std::string> model_notes_;
  std::vector<std::string> notes_;
  Decoder decoder_;
};

}  // namespace asr
