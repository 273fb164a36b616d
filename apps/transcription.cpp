#include "transcription.h"

#include <algorithm>

#include "asr/core/check.h"
#include "asr/data/audio.h"
#include "asr/kernels/parallel.h"
#include "console.h"

namespace asr::app {
namespace {

// Consecutive inputs, read but not yet transcribed. An unreadable one has a fault and no samples.
struct Window {
  std::vector<std::vector<float>> recordings;
  std::vector<std::string> faults;
};

// Long enough for the recogniser to find batches of similar lengths.
Window read_window(std::span<const Utterance> inputs, int sample_rate, int threads) {
  constexpr Index seconds = 600;
  Window window;
  for (Index done = 0, samples = 0; done < std::ssize(inputs) && samples < seconds * sample_rate;) {
    const Index count = std::min<Index>(threads, std::ssize(inputs) - done);
    window.recordings.resize(done + count);
    window.faults.resize(done + count);
    kernels::parallel_for(threads, count, [&](Index offset) {
      const std::string& path = inputs[done + offset].audio;
      try {
        window.recordings[done + offset] = read_audio(path == "-" ? "/dev/stdin" : path, sample_rate);
      } catch (const Error& error) {
        window.faults[done + offset] = error.what();
      }
    });
    for (; done < std::ssize(window.recordings); ++done) samples += std::ssize(window.recordings[done]);
  }
  return window;
}

// A recording too long for the memory becomes a fault of its own.
std::vector<Transcript> transcribe(const Recognizer& recognizer, std::span<const Utterance> inputs,
                                   Window& window) {
  try {
    return recognizer.transcribe_batch(window.recordings);
  } catch (const OutOfMemory&) {
    std::vector<Transcript> transcripts(window.recordings.size());
    for (std::size_t i = 0; i < transcripts.size(); ++i) {
      try {
        transcripts[i] = recognizer.transcribe(window.recordings[i]);
      } catch (const OutOfMemory& error) {
        window.faults[i] =
            fmt::format("{}: {}; split the recording, or allow more memory", inputs[i].audio, error.what());
      }
    }
    return transcripts;
  }
}

}  // namespace

Index transcribe_files(const Recognizer& recognizer, int threads, const Manifest& inputs,
                       TranscriptSink sink) {
  for (const SkippedRow& row : inputs.skipped) print_error(inputs.describe(row));
  Index failures = std::ssize(inputs.skipped);
  for (std::span<const Utterance> rest = inputs.utterances; !rest.empty();) {
    Window window = read_window(rest, recognizer.sample_rate(), threads);
    const std::vector<Transcript> transcripts = transcribe(recognizer, rest, window);
    for (std::size_t i = 0; i < transcripts.size(); ++i) {
      if (window.faults[i].empty()) {
        sink(rest[i], static_cast<double>(window.recordings[i].size()) / recognizer.sample_rate(),
             transcripts[i]);
      } else {
        print_error(rest[i].line > 0 ? inputs.describe({rest[i].line, window.faults[i]}) : window.faults[i]);
        ++failures;
      }
    }
    rest = rest.subspan(transcripts.size());
  }
  return failures;
}

std::string Evaluation::summary() const {
  const Edits& words = errors.words;
  return fmt::format(
      "WER {:.2f}% ({} substitutions, {} deletions, {} insertions in {} words), CER {:.2f}%, {} utterances{}",
      100 * words.rate(), words.substitutions, words.deletions, words.insertions, words.reference_length,
      100 * errors.characters.rate(), errors.utterances,
      skipped > 0 ? fmt::format(", {} skipped", skipped) : "");
}

Evaluation evaluate(const Recognizer& recognizer, int threads, const std::string& manifest) {
  Evaluation result;
  result.skipped = transcribe_files(recognizer, threads, read_manifest(manifest),
                                    [&](const Utterance& input, double, const Transcript& transcript) {
                                      result.errors.add(recognizer.normalize(input.text), transcript.text);
                                    });
  require(result.errors.words.reference_length > 0,
          "{}: no row has both readable audio and a transcript to score", manifest);
  return result;
}

}  // namespace asr::app
