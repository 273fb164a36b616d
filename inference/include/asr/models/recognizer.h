#pragma once

#include <cstdint>
#include <exception>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "asr/core/context.h"
#include "asr/decoder/search_options.h"
#include "asr/decoder/transcript.h"
#include "asr/importers/download.h"
#include "asr/models/audio_input.h"
#include "asr/models/stream.h"

namespace asr {

struct RecognizerOptions {
  /// The most calls that compute at once, each in a context of its own; further calls wait. 0 means 4 on a
  /// GPU, and one for each core, but at least 4, on the CPU. With a preallocated pool it is always 1.
  int max_contexts = 0;
  DownloadObserver downloads;  ///< Told of the progress of downloads from the Hugging Face hub.
  /// Dynamic batching, for servers: calls that transcribe at the same time share batches, and a long
  /// recording takes turns with short ones. Only calls with the same search, from copies of one recogniser,
  /// share a batch.
  bool dynamic_batching = false;
};

/// Facts about a loaded model.
struct ModelInfo {
  std::filesystem::path path;            ///< The file or folder that the weights were read from.
  std::string checksum;                  ///< The checksum in the model file; empty for an imported model.
  std::string family;                    ///< "ctc", "transducer" or "attention_decoder".
  std::string vocabulary;                ///< The output tokens in order, as one string.
  std::int64_t classes = 0;              ///< The number of output classes, including the blank.
  double frame_seconds = 0;              ///< The time between two output frames.
  Precision precision = Precision::f32;  ///< The number format that its large matrices are multiplied in.
};

/// The outcome for one recording.
struct Recognition {
  Transcript transcript;
  double seconds = 0;  ///< The recording's duration.
  /// With `keep_logits`, the CTC logits as [frames, classes], the blank last. Digital silence gets blank
  /// frames.
  std::vector<float> logits;
  /// Holds an `Error` if `transcribe_each` could not read this recording, fit it in memory or get finite
  /// scores.
  std::exception_ptr error;
};

struct TranscribeOptions {
  std::stop_token stop;      ///< Cancels the call between two batches, with an `Error` of kind `cancelled`.
  bool keep_logits = false;  ///< Fills `Recognition::logits`. Only a CTC model has them.
  ChannelOptions channels;
  /// Called on this thread after each batch, with the seconds of audio that the call has decoded so far.
  /// Split channels each count. It may be empty.
  std::function<void(double seconds)> on_progress;
  /// Called on this thread with a recording's next words as soon as they are final, which for a long one is
  /// well before its result. The recording may still fail later. It may be empty, and must be if channels are
  /// split.
  std::function<void(std::size_t index, std::span<const Word> words)> on_words;
  /// A longer recording gets an error whose `setting` is "max_seconds".
  double max_seconds = std::numeric_limits<double>::infinity();
};

struct AlignOptions {
  std::stop_token stop;  ///< Cancels the call between two batches, with an `Error` of kind `cancelled`.
  /// Allows words that nobody says, and speech that the text lacks. If false, every word is forced into the
  /// audio.
  bool allow_mismatch = true;
  std::function<void(double seconds)> on_progress;  ///< As in `TranscribeOptions`.
};

/// Speech recognition with a trained model: the entry point for all inference. Copies share the model.
///
/// Any number of threads may share one recogniser and its one copy of the weights. A call that finds the
/// context busy gets another with the same options, up to `RecognizerOptions::max_contexts`. Nothing else,
/// not even another model, may use the context during a call.
class Recognizer {
 public:
  /// `model` is a model file, a run directory (its best model), a Hugging Face name or folder, a .nemo file,
  /// or a DeepSpeech model. The context must outlive the recogniser and its streams.
  Recognizer(Context& ctx, const std::filesystem::path& model, const SearchOptions& search = {},
             const RecognizerOptions& options = {});
  /// The same, except that the recogniser and its streams keep the context alive.
  Recognizer(const std::shared_ptr<Context>& ctx, const std::filesystem::path& model,
             const SearchOptions& search = {}, const RecognizerOptions& options = {});

  /// Another recogniser on the same weights, with its own language model, hot words and beam.
  Recognizer with_search(const SearchOptions& search) const;

  const ModelInfo& info() const;
  /// The model's own sample rate.
  int sample_rate() const;
  /// The search options in effect, with the beam size and any bundled language model filled in.
  const SearchOptions& search() const;
  /// Messages for the user about the model and the language model, such as that the latter's case was folded.
  const std::vector<std::string>& notes() const;

  /// Transcribes a recording of any length. One of over 30 seconds is cut into chunks at its pauses.
  Transcript transcribe(const AudioInput& audio, const std::stop_token& stop = {}) const;
  /// Transcribes mono samples at the model's sample rate.
  Transcript transcribe(std::span<const float> samples) const;
  /// Transcribes recordings at the model's sample rate in batches, which is faster than one at a time.
  std::vector<Transcript> transcribe_batch(std::span<const std::vector<float>> recordings) const;
  /// Transcribes any number of recordings in batches, holding only some minutes of audio at a time. Calls
  /// `on_result` for each, in order, on this thread. One recording's `error` does not stop the others.
  void transcribe_each(std::span<const AudioInput> recordings,
                       const std::function<void(std::size_t index, Recognition result)>& on_result,
                       const TranscribeOptions& options = {}) const;

  /// True for every CTC or transducer model, and false for Whisper.
  bool can_stream() const;
  /// Starts streaming recognition. Throws, with the reason, if the model cannot stream.
  Stream stream(const StreamOptions& options = {}) const;

  /// Forced alignment: gives timestamps to the words of a known text, which keep their case and punctuation.
  Recognition align(const AudioInput& audio, std::string_view text, const AlignOptions& options = {}) const;
  /// Forced alignment of mono samples at the model's sample rate.
  Transcript align(std::span<const float> samples, std::string_view text) const;

  /// Normalises text as the model's training transcripts were, so that it can be compared with the model's
  /// output.
  std::string normalize(std::string_view text) const;

 private:
  friend struct RecognizerAccess;

  explicit Recognizer(std::shared_ptr<const RecognizerState> state) : state_(std::move(state)) {}

  std::shared_ptr<const RecognizerState> state_;
};

}  // namespace asr
