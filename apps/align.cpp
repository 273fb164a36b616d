#include "asr/core/check.h"
#include "asr/data/audio_stream.h"
#include "asr/data/text_file.h"
#include "commands.h"
#include "compute.h"
#include "model_options.h"
#include "output.h"
#include "transcription.h"

namespace asr::app {
namespace {

struct AlignArguments {
  std::string model;
  std::string alphabet;
  std::string audio;
  std::string text;
  std::string transcript;
  std::vector<std::string> manifests;
  OutputOptions output{"json"};
  ComputeOptions compute;
};

Manifest list_inputs(const AlignArguments& args) {
  const bool has_words = !args.text.empty() || !args.transcript.empty();
  if (!args.manifests.empty() && args.audio.empty() && !has_words) return read_manifests(args.manifests);
  if (!args.manifests.empty() || args.audio.empty() || args.text.empty() == args.transcript.empty())
    throw UsageError("give a recording with --text or --transcript, or else --manifest");
  return {.utterances = {{args.audio, args.text.empty() ? read_text_file(args.transcript) : args.text}}};
}

Transcriber::Result align_input(const Transcriber& transcriber, const Utterance& input) {
  AudioStream audio(audio_file(input), transcriber.sample_rate(), input.excerpt);
  return align_row(transcriber, input, [&] { return audio.next(); });
}

int align(const AlignArguments& args) {
  const Manifest inputs = list_inputs(args);
  args.output.prepare(inputs);
  const std::unique_ptr<Context> ctx = args.compute.open();
  const Transcriber transcriber(*ctx, open_model(args.model, args.alphabet));
  Faults faults(inputs);
  for (const Utterance& input : inputs.utterances) {
    Transcriber::Result result;
    if (!faults.attempt(input, [&] { result = align_input(transcriber, input); })) continue;
    args.output.write(input, static_cast<double>(result.samples) / transcriber.sample_rate(),
                      result.transcript, args.manifests.empty());
  }
  return faults.count() == 0 ? 0 : 1;
}

}  // namespace

Action define_align(Options& options) {
  const auto args = std::make_shared<AlignArguments>();
  options.text("audio", "PATH", args->audio, "A recording, or - for standard input");
  options.required("--model", "MODEL", args->model, model_help);
  define_checkpoint_alphabet(options, args->alphabet);
  options.text("--text", "WORDS", args->text, "What is said in it");
  options.text("--transcript", "FILE", args->transcript, "The same, from a text file");
  options.manifests("--manifest", args->manifests, "Or align each of this manifest's rows");
  args->output.define(options);
  args->compute.define(options);
  return [args] { return align(*args); };
}

}  // namespace asr::app
