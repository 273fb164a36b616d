#include "commands/streaming.h"

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/core/limits.h"
#include "asr/core/stop_signal.h"
#include "asr/data/audio_stream.h"
#include "asr/data/live_audio.h"
#include "terminal/stream_printer.h"

namespace asr::app {
namespace {

using SampleSink = FunctionRef<void(std::span<const float> samples, int sample_rate)>;

// Returns the bytes that have arrived, or none at the end of the input or after a stop signal. It polls,
// because the signal may be delivered to another thread.
std::string next_bytes(File& input) {
  constexpr int poll_ms = 100;
  while (!StopSignal::received()) {
    if (std::optional<std::string> bytes = input.read_available(4096, poll_ms)) return *std::move(bytes);
  }
  return {};
}

void read_live(const std::string& input, int raw_rate, bool is_known_raw, SampleSink take) {
  const std::string name = input == "-" ? "standard input" : input;
  File file = input == "-" ? File::standard_input() : File(input, File::Mode::read);
  require(!file.is_terminal(), "{}: is a terminal; pipe audio in, as from arecord -f S16_LE -r 16000", name);
  StopSignal::catch_once();
  LiveAudio audio(name, raw_rate, is_known_raw);
  for (bool more = true; more;) {
    const std::string bytes = next_bytes(file);
    more = !bytes.empty();
    std::vector<float> samples;
    std::exception_ptr fault;
    try {
      audio.feed(bytes, samples);
      if (!more && !StopSignal::received()) audio.finish(samples);
    } catch (const Error&) {
      fault = std::current_exception();
    }
    if (!samples.empty()) take(samples, audio.sample_rate());
    if (fault) std::rethrow_exception(fault);
  }
}

void read_stored(const std::string& input, int sample_rate, SampleSink take) {
  AudioStream audio(input, sample_rate);
  StopSignal::catch_once();
  for (std::span<const float> block = audio.next(); !block.empty() && !StopSignal::received();
       block = audio.next())
    take(block, sample_rate);
  require(!StopSignal::received(), "{}: was interrupted before its end", input);
}

}  // namespace

void StreamArguments::define(Options& parent) {
  Options options = parent.in_group("Streaming");
  options.flag(
      "--stream", stream_,
      "Recognise audio as it arrives, printing each utterance as it ends; standard input must be WAV or raw "
      "16-bit PCM");
  options.count("--rate", rate_, limits::lowest_sample_rate, limits::highest_sample_rate,
                "With --stream, the sample rate of raw PCM input, in Hz (default: the model's)");
  options.number("--pause", pause_, 0, 30,
                 "Endpointing for --stream: end an utterance after this many seconds with no word; 0 for "
                 "never (default: 1)");
  options.flag("--partials", partials_,
               "Also print partial results as they change; needs --stream and --format json");
}

bool StreamArguments::is_asked_for(const std::string& format) const {
  if (!stream_ && (rate_ || pause_ || partials_))
    throw UsageError("--rate, --pause and --partials go only with --stream");
  if (partials_ && format != "json") throw UsageError("--partials needs --format json");
  return stream_;
}

void StreamArguments::transcribe(const Recognizer& recognizer, const std::string& input,
                                 const std::string& format) const {
  const int model_rate = recognizer.sample_rate();
  const double pause = pause_.value_or(StreamOptions().pause);
  // A stream is opened at once, so that a model that cannot stream is refused before waiting for audio.
  Stream stream = recognizer.stream({.pause = pause});
  StreamPrinter printer(input, format, partials_);
  const auto take = [&](std::span<const float> samples, int sample_rate) {
    if (stream.seconds() == 0) stream = recognizer.stream({sample_rate, pause});
    for (const Transcript& utterance : stream.feed(samples)) printer.print_final(utterance, stream.seconds());
    if (printer.wants_partials()) printer.print_partial(stream.partial(), stream.seconds());
  };

  std::error_code absent;
  try {
    if (input == "-" || rate_ || std::filesystem::is_other(input, absent)) {
      read_live(input, static_cast<int>(rate_.value_or(model_rate)), rate_.has_value(), take);
    } else {
      read_stored(input, model_rate, take);
    }
  } catch (const Error& error) {
    // Print what was recognised before the error.
    try {
      if (stream.seconds() > 0) printer.print_last(stream.finish(), stream.seconds());
    } catch (const Error&) {
      throw Error(error);
    }
    throw;
  }
  printer.print_last(stream.finish(), stream.seconds());
}

}  // namespace asr::app
