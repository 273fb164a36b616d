#pragma once

// Cuts a long recording into spans that are short enough to train on.

#include <span>
#include <string>
#include <vector>

#include "asr/data/manifest.h"
#include "asr/models/recognizer.h"

namespace asr {

struct SpeechSpan {
  double start = 0;  ///< `start` and `end` are in seconds from the start of the audio that was cut.
  double end = 0;
  std::string text;
  double confidence = 0;  ///< The mean confidence of the words that the model heard in it.
};

struct Segmentation {
  std::vector<SpeechSpan> spans;
  Index words = 0;  ///< The words of the text.
  Index kept_words = 0;
  double speech_seconds = 0;  ///< The time from the start to the end of each phrase.
  double kept_speech_seconds = 0;

  /// Adds the counts of another recording, without its spans.
  void add_counts(const Segmentation& other);
  /// Says how much of the text and of the speech was left out.
  std::string describe_losses() const;
};

constexpr double usual_span_seconds = 15;

/// Cuts at pauses into spans of up to `max_seconds`, and leaves out the phrases in which the text and the
/// speech differ. `text` has the times of forced alignment, and `heard` is the model's own transcript.
Segmentation cut_into_spans(std::span<const Word> text, std::span<const Word> heard, double seconds,
                            double max_seconds);

/// Aligns a row's text with its audio, and cuts it. A row without text is cut with the model's transcript.
Segmentation segment_row(const Recognizer& recognizer, const Utterance& row, double max_seconds,
                         const std::function<void(double seconds)>& on_progress = {});

/// The manifest row for one span of `row`.
Utterance row_of_span(const Utterance& row, const SpeechSpan& span);
/// Writes a row as a line of a JSON Lines manifest that is to be saved in `folder`.
std::string to_manifest_line(const Utterance& row, const std::filesystem::path& folder,
                             std::optional<double> confidence = {});

}  // namespace asr
