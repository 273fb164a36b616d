#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/words.h"
#include "asr/data/text_file.h"
#include "commands.h"
#include "options/channel_option.h"
#include "options/compute.h"
#include "options/default_model.h"
#include "options/model_options.h"
#include "options/search.h"
#include "output/output.h"
#include "terminal/console.h"
#include "terminal/decoding_progress.h"
#include "terminal/row_errors.h"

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
  ChannelOption channels;
  ComputeOptions compute;
};

Manifest list_inputs(const AlignArguments& args) {
  const bool has_words = !args.text.empty() || !args.transcript.empty();
  if (!args.manifests.empty() && args.audio.empty() && !has_words) return read_manifests(args.manifests);
  if (!args.manifests.empty() || args.audio.empty() || args.text.empty() == args.transcript.empty())
    throw UsageError("give a recording with --text or --transcript, or else --manifest");
  return {.utterances = {{args.audio, args.text.empty() ? read_text_file(args.transcript) : args.text}}};
}

void note_words(const Utterance& input, std::span<const Word> words, std::optional<Word::Match> match,
                std::string_view what) {
  const auto is_meant = [&](const Word& word) { return !match || word.match == *match; };
  const auto first = std::ranges::find_if(words, is_meant);
  if (first == words.end()) return;
  print_note(fmt::format("{}: {}: {}, the first at {:.1f} s (\"{}\")", input.audio, what,
                         std::ranges::count_if(words, is_meant), input.excerpt.start + first->start,
                         first->text));
}

void align_input(const Recognizer& aligner, const Utterance& input, TranscriptWriter& writer,
                 DecodingProgress& progress) {
  const Script script(input.text);
  const Recognition aligned =
      aligner.align(audio_of(input), script.text(), {.on_progress = progress.callback()});
  const Transcript& transcript = aligned.transcript;
  writer.write(input, aligned.seconds, transcript, &script);
  note_words(input, transcript.words, Word::Match::unspoken, "words of the text that are not spoken");
  note_words(input, transcript.words, Word::Match::estimated, "words whose times are estimated");
  note_words(input, transcript.untranscribed, {}, "spoken words that the text lacks");
}

int align(const AlignArguments& args) {
  const Manifest inputs = args.channels.applied_to(list_inputs(args));
  const std::shared_ptr<Context> ctx = args.compute.open();
  OutputGuard guard(args.output.force);
  guard.add_inputs(inputs);
  for (const std::string& path : {args.transcript, args.alphabet}) guard.add_input(path);
  if (needs_first_download(args.model)) {
    require(!args.manifests.empty() || !words_of(Script(inputs.utterances[0].text).text()).empty(),
            "the transcript has no words");
    require_some_audio(inputs);
    TranscriptWriter::check(args.output, inputs, guard);
  }
  const Recognizer aligner = open_aligner(ctx, args.model, args.alphabet);
  guard.add_input(aligner.info().path);
  TranscriptWriter writer(args.output, inputs, guard, "align " + model_stamp(args.model, aligner.info()),
                          args.manifests.empty());
  const Manifest rest =
      unfinished_inputs(inputs, [&](const Utterance& input) { return writer.is_finished(input); });
  const RowErrors errors(rest);
  DecodingProgress progress(rest);
  for (const Utterance& input : rest.utterances)
    errors.attempt(input, [&] { align_input(aligner, input, writer, progress); });
  return errors.exit_status();
}

}  // namespace

Action define_align(Options& options) {
  const auto args = std::make_shared<AlignArguments>();
  options.text("audio", "PATH", args->audio, "The recording to align, or - for standard input");
  define_model_with_default(options, args->model);
  define_checkpoint_alphabet(options, args->alphabet);
  options.text("--text", "WORDS", args->text, "The words that are spoken in the recording");
  options.text(
      "--transcript", "FILE", args->transcript,
      "Read the spoken words from a file: plain text with one subtitle per line, or SRT or VTT to retime");
  options.manifests("--manifest", args->manifests,
                    "Align each recording in this manifest with its transcript");
  args->channels.define(options, false);
  args->output.define(options);
  args->compute.define(options);
  return [args] { return align(*args); };
}

}  // namespace asr::app
