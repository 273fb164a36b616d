#include "transcription.h"

#include <algorithm>
#include <future>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/data/audio_stream.h"
#include "asr/kernels/parallel.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

struct Recording {
  std::vector<float> samples;
  std::unique_ptr<AudioStream> rest;  // of one that is too long to hold
  std::string fault;
};

Recording start_reading(const Utterance& input, int sample_rate) {
  constexpr Index most_seconds = 60;
  try {
    Recording recording{{}, std::make_unique<AudioStream>(audio_file(input), sample_rate, input.excerpt)};
    while (recording.rest && std::ssize(recording.samples) < most_seconds * sample_rate) {
      const std::span<const float> block = recording.rest->next();
      recording.samples.insert(recording.samples.end(), block.begin(), block.end());
      if (block.empty()) recording.rest.reset();
    }
    return recording;
  } catch (const Error& error) {
    return {.fault = error.what()};
  }
}

// Consecutive inputs: enough for the recogniser to find batches of similar lengths.
std::vector<Recording> read_window(std::span<const Utterance> inputs, Index seconds, int sample_rate,
                                   int threads) {
  std::vector<Recording> window;
  for (Index done = 0, samples = 0; done < std::ssize(inputs) && samples < seconds * sample_rate;) {
    window.resize(std::min(done + threads, std::ssize(inputs)));
    kernels::parallel_for(threads, std::ssize(window) - done, [&](Index offset) {
      window[done + offset] = start_reading(inputs[done + offset], sample_rate);
    });
    for (; done < std::ssize(window); ++done) samples += std::ssize(window[done].samples);
  }
  return window;
}

// Of those that are held whole. Nothing if one of them does not fit the memory.
std::vector<Transcriber::Result> transcribe_together(const Transcriber& transcriber,
                                                     std::span<const Recording> window,
                                                     Transcriber::Keep keep) {
  std::vector<std::span<const float>> whole(window.size());
  for (std::size_t i = 0; i < window.size(); ++i) {
    if (!window[i].rest) whole[i] = window[i].samples;
  }
  try {
    return transcriber.transcribe(Transcriber::Recordings(whole), keep);
  } catch (const OutOfMemory&) {
    return {};
  }
}

Transcriber::Result transcribe_alone(const Transcriber& transcriber, const Utterance& input,
                                     const Recording& recording, Transcriber::Keep keep) {
  std::span<const float> start = recording.samples;
  const auto next = [&] {
    return start.empty() && recording.rest ? recording.rest->next() : std::exchange(start, {});
  };
  try {
    return transcriber.transcribe(next, keep);
  } catch (const OutOfMemory& error) {
    fail("{}: {}; split the recording, or allow more memory", input.audio, error.what());
  }
}

}  // namespace

std::string audio_file(const Utterance& input) {
  return input.audio == "-" ? standard_input_path() : input.audio;
}

Index transcribe_files(const Transcriber& transcriber, int threads, const Manifest& inputs, ResultSink sink,
                       Transcriber::Keep keep) {
  Faults faults(inputs);
  // A GPU takes larger batches, and leaves the cores free to read the next window meanwhile.
  const bool on_gpu = transcriber.shared().device() != Device::cpu();
  const auto start_window = [&](std::span<const Utterance> from) {
    return std::async(on_gpu ? std::launch::async : std::launch::deferred, read_window, from,
                      on_gpu ? 3600 : 600, transcriber.sample_rate(), threads);
  };
  std::future<std::vector<Recording>> next = start_window(inputs.utterances);
  for (std::span<const Utterance> rest = inputs.utterances; !rest.empty();) {
    const std::vector<Recording> window = next.get();
    next = start_window(rest.subspan(window.size()));
    const std::vector<Transcriber::Result> results = transcribe_together(transcriber, window, keep);
    for (std::size_t i = 0; i < window.size(); ++i) {
      Transcriber::Result own;
      const bool alone = window[i].rest || results.empty();
      const auto finish = [&] {
        if (!window[i].fault.empty()) throw Error(window[i].fault);
        if (alone) own = transcribe_alone(transcriber, rest[i], window[i], keep);
      };
      if (faults.attempt(rest[i], finish))
        faults.attempt(rest[i], [&] { sink(rest[i], alone ? own : results[i]); });
    }
    rest = rest.subspan(window.size());
  }
  return faults.count();
}

Transcriber::Result align_row(const Transcriber& transcriber, const Utterance& input,
                              Transcriber::Source audio, Mismatch mismatch) {
  try {
    return transcriber.align(audio, input.text, mismatch);
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(audio_file(input))) throw;
    fail("{}: {}", input.audio, error.what());
  }
}

Faults::Faults(const Manifest& inputs) : inputs_(inputs), count_(std::ssize(inputs.skipped)) {
  for (const std::string& note : inputs.notes) print_note(note);
  for (const SkippedRow& row : inputs.skipped) print_error(inputs.describe(row));
}

bool Faults::attempt(const Utterance& input, FunctionRef<void()> work) {
  try {
    work();
    return true;
  } catch (const StandardOutputError&) {
    throw;
  } catch (const Error& error) {
    print_error(input.place.line > 0 ? inputs_.describe({input.place, error.what()}) : error.what());
    ++count_;
    return false;
  }
}

}  // namespace asr::app
