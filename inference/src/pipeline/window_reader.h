#pragma once

#include <deque>
#include <exception>
#include <limits>
#include <memory>
#include <stop_token>

#include "asr/data/chunker.h"
#include "asr/models/audio_input.h"
#include "asr/models/model.h"
#include "asr/models/voice_detector.h"

namespace asr {

/// The number of samples in one frame of the model's output.
Index samples_per_frame(const Model& model);
/// True for a transducer or an attention decoder of long utterances, whose chunks go through
/// `recover_skipped_speech`.
bool retries_skipped_speech(const Model& model);
/// A chunker that cuts pieces of the length that this model handles well, at its frame boundaries. Only a
/// model with a fixed window uses `voice_detector`, which must outlive the chunker.
Chunker chunker_for(const Model& model, const VoiceDetector* voice_detector = nullptr, int threads = 1);

/// Some minutes of audio, from one recording or many, cut into chunks.
struct AudioWindow {
  struct Chunk {
    std::size_t recording;  ///< The index of its recording.
    Chunker::Chunk audio;
    Index length;              ///< The number of samples that belong to it, without any borrowed ones.
    std::exception_ptr error;  ///< Set if it runs out of memory or gives NaN scores, even alone.
    int channel = 0;           ///< Counted from 1 if the channels are split, and otherwise 0.
    /// Shared by the chunks of one recording's channel. See `SearchHints`.
    std::shared_ptr<std::vector<double>> language_votes;
    std::string earlier_language;  ///< See `SearchHints`.
  };
  /// Marks a recording that has no chunks after this window's.
  struct End {
    std::size_t recording;
    Index samples;
    std::exception_ptr error;  ///< Set if the recording could not be read to its end.
  };

  std::vector<Chunk> chunks;  ///< The chunks of any one recording are in order, a channel at a time.
  std::vector<End> ends;

  bool empty() const { return chunks.empty() && ends.empty(); }
};

struct ReadingOptions {
  double window_seconds;  ///< A window is ended once it has this much audio.
  int threads = 1;
  std::stop_token stop;
  ChannelOptions channels;
  double max_seconds = std::numeric_limits<double>::infinity();  ///< A longer recording ends with an error.
  const VoiceDetector* voice_detector = nullptr;
};

/// Reads recordings in order, several at a time, and cuts them into chunks. Its arguments must outlive it.
class WindowReader {
 public:
  WindowReader(const Model& model, std::span<const AudioInput> recordings, ReadingOptions options);
  WindowReader(const WindowReader&) = delete;
  WindowReader& operator=(const WindowReader&) = delete;
  ~WindowReader();

  bool is_at_end() const { return open_.empty() && next_recording_ == recordings_.size(); }
  /// Returns an empty window only after the last recording.
  AudioWindow next();

 private:
  class OpenRecording;

  const Model& model_;
  std::span<const AudioInput> recordings_;
  ReadingOptions options_;
  std::size_t next_recording_ = 0;
  std::deque<std::unique_ptr<OpenRecording>> open_;  // recordings that have been started but not finished
};

}  // namespace asr
