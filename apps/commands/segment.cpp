#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/output_file.h"
#include "asr/core/units.h"
#include "asr/core/words.h"
#include "asr/data/subtitle_file.h"
#include "asr/data/text_file.h"
#include "asr/inference/speech_spans.h"
#include "commands.h"
#include "options/compute.h"
#include "options/default_model.h"
#include "options/search.h"
#include "output/output_guard.h"
#include "terminal/console.h"
#include "terminal/decoding_progress.h"
#include "terminal/row_errors.h"

namespace asr::app {
namespace {

struct SegmentArguments {
  std::vector<std::string> audio;
  std::string transcript;
  std::vector<std::string> manifests;
  std::string model;
  std::string out;
  std::optional<double> max_seconds;
  bool force = false;
  ComputeOptions compute;
};

Manifest recordings_to_segment(const SegmentArguments& args) {
  if (args.audio.empty() == args.manifests.empty()) throw UsageError("give recordings, or else --manifest");
  if (!args.transcript.empty() && args.audio.size() != 1)
    throw UsageError("--transcript goes with one recording");
  if (std::ranges::count(args.audio, "-") > 0)
    throw UsageError("a manifest cannot refer to standard input; save the recording as a file");
  if (!args.manifests.empty()) return read_manifests(args.manifests);
  if (args.transcript.empty()) return list_recordings(args.audio);
  const std::string text = SubtitleFile(read_text_file(args.transcript)).speech();
  require(!words_of(text).empty(), "{}: has no words; write what is said, or leave it out to get a draft",
          args.transcript);
  return {.utterances = {{args.audio[0], text}}};
}

int segment(const SegmentArguments& args) {
  if (!args.out.ends_with(".jsonl") && !is_standard_output(args.out))
    throw UsageError("--out takes a file whose name ends in .jsonl");
  const Manifest inputs = recordings_to_segment(args);
  const bool is_draft = args.manifests.empty() && args.transcript.empty();
  OutputGuard guard(args.force);
  guard.add_inputs(inputs);
  guard.add_input(args.transcript);
  guard.check(args.out);
  if (needs_first_download(args.model)) require_some_audio(inputs);
  const Recognizer recognizer = open_aligner(args.compute.open(), args.model, "");

  std::vector<std::pair<double, Utterance>> rows;  // each with its confidence
  Segmentation total;
  double seconds = 0;
  const RowErrors errors(inputs);
  for (DecodingProgress progress(inputs); const Utterance& input : inputs.utterances) {
    errors.attempt(input, [&] {
      require(is_draft || !words_of(input.text).empty(),
              "{}: its transcript is empty; write what is said, or remove the row", input.audio);
      const Segmentation found =
          segment_row(recognizer, input, args.max_seconds.value_or(usual_span_seconds), progress.callback());
      total.add_counts(found);
      for (const SpeechSpan& span : found.spans) {
        rows.emplace_back(span.confidence, row_of_span(input, span));
        seconds += span.end - span.start;
      }
      if (!is_draft && inputs.utterances.size() > 1) print_note(input.audio + ": " + found.describe_losses());
    });
  }
  if (rows.empty())
    fail("{}", is_draft ? "no speech was found; check the recordings"
                        : "no part of the speech matches its text; check that they belong together");

  if (is_draft) std::ranges::stable_sort(rows, {}, [](const auto& row) { return row.first; });
  std::string lines;
  for (const auto& [confidence, row] : rows)
    lines += to_manifest_line(row, std::filesystem::path(args.out).parent_path(), confidence);
  replace_file(args.out, lines);
  print_note(fmt::format(
      "{} spans, {}; {}", rows.size(), format_duration(seconds),
      is_draft
          ? "their text is the model's draft, the least confident first: correct it before you train on it"
          : total.describe_losses()));
  if (!is_standard_output(args.out)) print_result(printable(args.out));
  return errors.exit_status();
}

}  // namespace

Action define_segment(Options& options) {
  const auto args = std::make_shared<SegmentArguments>();
  options.list("audio", "PATH", args->audio,
               "Recordings or folders of them. Without --transcript, the model drafts their text");
  options.text("--transcript", "FILE", args->transcript,
               "The text of the one recording: plain text, SRT or VTT");
  options.manifests(
      "--manifest", args->manifests,
      "Long recordings with their text: a manifest, or a folder with a .txt, .srt or .vtt file beside each");
  define_model_with_default(options, args->model);
  options.group("Output");
  options.required("--out", "FILE", args->out, "The manifest of spans to write, as JSON Lines");
  options.number("--max-seconds", args->max_seconds, 2, 600, "The longest span, in seconds (default: 15)");
  OutputGuard::define(options, args->force);
  args->compute.define(options);
  return [args] { return segment(*args); };
}

}  // namespace asr::app
