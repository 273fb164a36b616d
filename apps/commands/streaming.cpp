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

void read_live(const std::string& input, int bare_rate, bool is_told_bare, SampleSink take) {
  const std::string name = input == "-" ? "standard input" : input;
  File file = input == "-" ? File::standard_input() : File(input, File::Mode::read);
  require(!file.is_terminal(), "{}: is a terminal; pipe audio in, as from arecord -f S16_LE -r 16000", name);
  StopSignal::catch_once();
  LiveAudio audio(name, bare_rate, is_told_bare);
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

void StreamArguments::define(Options& options) {
  options.flag("--stream", stream_, "Print each utterance as it ends; - is then WAV, or bare 16-bit samples");
  options.count("--rate", rate_, limits::lowest_sample_rate, limits::highest_sample_rate,
                "Of a stream's bare samples (default: the model's)");
  options.number("--pause", pause_, 0, 30,
                 "Seconds with no word that end a stream's utterance; 0 for never (default: 1)");
  options.flag("--partials", partials_, "Also print a stream's unfinished results, with --format json");
}

bool StreamArguments::is_asked_for(const std::string& format) const {
  if (!stream_ && (rate_ || pause_ || partials_))
    throw UsageError("--rate, --pause and --partials go only with --stream");
  if (partials_ && format != "json") throw UsageError("--partials needs --format json");
  return stream_;
}

void StreamArguments::transcribe(const std::shared_ptr<const Transcriber>& transcriber,
                                 const std::string& input, const std::string& format) const {
  const int model_rate = transcriber->sample_rate();
  const double pause = pause_.value_or(StreamOptions().pause);
  Stream stream(transcriber, {.pause = pause});  // so that a model which cannot says so before any waiting
  StreamPrinter printer(input, format, partials_);
  const auto take = [&](std::span<const float> samples, int sample_rate) {
    if (stream.seconds() == 0) stream = Stream(transcriber, {sample_rate, pause});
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
    // What was heard before the fault is not lost.
    try {
      if (stream.seconds() > 0) printer.print_last(stream.finish(), stream.seconds());
    } catch (const Error&) {
      throw Error(error.what());
    }
    throw;
  }
  printer.print_last(stream.finish(), stream.seconds());
}

}  // namespace asr::app
