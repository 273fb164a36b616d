#include <algorithm>
#include <cmath>
#include <numeric>

#include "asr/core/check.h"
#include "asr/core/stopwatch.h"
#include "asr/data/npy.h"
#include "asr/inference/search_plan.h"
#include "commands.h"
#include "commands/streaming.h"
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

struct DecodeArguments {
  std::string model;
  std::vector<std::string> inputs;
  std::vector<std::string> manifests;
  std::string save_logits;
  std::vector<std::string> logits;
  std::optional<double> frame_seconds;
  OutputOptions output{"text"};
  StreamArguments stream;
  SearchArguments search;
  ChannelOption channels;
  ComputeOptions compute;
};

OutputGuard guard_of(const DecodeArguments& args, const Manifest& inputs) {
  OutputGuard guard(args.output.force);
  guard.add_inputs(inputs);
  args.search.add_inputs_to(guard);
  return guard;
}

int decode_audio(const DecodeArguments& args) {
  if (is_default_model(args.model) && !args.save_logits.empty())
    throw UsageError("--save-logits needs --model with a CTC model; the default model is a transducer");
  const std::string model_name = args.search.model_for(args.model);
  const std::shared_ptr<Context> ctx = args.compute.open();
  const Manifest inputs = args.channels.applied_to(
      args.manifests.empty() ? list_recordings(args.inputs) : read_manifests(args.manifests, Wanted::audio));
  OutputGuard guard = guard_of(args, inputs);
  if (needs_first_download(model_name)) {
    require_some_audio(inputs);
    TranscriptWriter::check(args.output, inputs, guard);
  }
  const Recognizer recognizer = args.search.open(ctx, model_name);
  guard.add_input(recognizer.info().path);
  const std::string model = model_stamp(model_name, recognizer.info());
  // Only a single named file is printed without its name; a folder or a manifest with one file is not.
  const bool alone = args.inputs.size() == 1 && !is_folder(args.inputs[0]);
  const bool split = args.channels.is_split();
  TranscriptWriter writer(args.output, inputs, guard, model + args.search.stamp() + (split ? " split" : ""),
                          alone);
  std::optional<OutputFolder> logits;
  if (!args.save_logits.empty()) logits.emplace(args.save_logits, ".npy", model, inputs, guard);

  ForeignSpeechWatch foreign;
  const auto write = [&](const Utterance& input, const Recognition& result) {
    writer.write(input, result.seconds, result.transcript);
    if (is_default_model(model_name)) foreign.add(input, result.transcript);
    if (args.search.lists_alternatives() && result.transcript.alternatives.empty())
      print_note(input.audio + ": was decoded in pieces, and so has no n-best list");
    if (logits) logits->write(input, npy_bytes(result.logits, recognizer.info().classes));
  };
  const Manifest rest = unfinished_inputs(inputs, [&](const Utterance& input) {
    return writer.is_finished(input) && (!logits || logits->is_finished(input));
  });
  const RowErrors errors(rest);
  const auto try_to_write = [&](const Utterance& input, const Recognition& result) {
    errors.attempt(input, [&] { write(input, result); });
  };
  DecodingProgress progress(rest, split);
  transcribe_rows(
      recognizer, rest, try_to_write, errors,
      {.keep_logits = logits.has_value(), .channels = {.split = split}, .on_progress = progress.callback()});
  foreign.report();
  return errors.exit_status();
}

int decode_stream(const DecodeArguments& args) {
  if (args.inputs.size() != 1 || !args.output.folder.empty() || !args.save_logits.empty())
    throw UsageError("--stream takes one file or -, and neither --out nor --save-logits");
  if (args.search.model_for(args.model) != args.model)
    throw UsageError(
        "these options need Whisper, which cannot stream; leave them out, or leave out --stream");
  args.stream.transcribe(args.search.open(args.compute.open(), args.model), args.inputs[0],
                         args.output.format);
  return 0;
}

// Other programs often save probabilities, which are converted here: read as logits, they would be almost
// uniform.
HostMatrix read_logits(const std::string& path, Index classes) {
  HostMatrix scores = read_npy(path);
  require(
      scores.columns == classes,
      "{}: has {} classes, but the alphabet and the blank make {}; give the alphabet that it was made with",
      path, scores.columns, classes);
  bool probabilities = std::ranges::all_of(scores.values, [](float value) { return value >= 0; });
  for (auto row = scores.values.begin(); row != scores.values.end(); row += classes)
    probabilities = probabilities && std::abs(std::reduce(row, row + classes) - 1) < 0.01;
  if (probabilities)
    std::ranges::transform(scores.values, scores.values.begin(), [](float value) { return std::log(value); });
  for (auto row = scores.values.begin(); row != scores.values.end(); row += classes) {
    const bool numbers = std::none_of(row, row + classes, [](float value) { return std::isnan(value); });
    require(numbers && std::isfinite(*std::max_element(row, row + classes)),
            "{}: has scores that are NaN or infinite", path);
  }
  return scores;
}

// Saved logits are described by the alphabet file if there is one, and otherwise by the model.
SearchTarget describe_logits(const DecodeArguments& args) {
  const std::string& alphabet_file = args.search.alphabet();
  const bool has_model = !is_default_model(args.model);
  if (!has_model && alphabet_file.empty()) throw UsageError("--logits needs --alphabet or --model");
  double frame_seconds = args.frame_seconds.value_or(0.02);
  if (has_model) {
    const ModelDescription model = open_model(args.model, alphabet_file).description;
    frame_seconds = args.frame_seconds.value_or(model.architecture.output_frame_seconds());
    if (alphabet_file.empty()) return {model.vocabulary, model.text_rules, frame_seconds};
  }
  const Alphabet alphabet = Alphabet::read(alphabet_file);
  return {alphabet, TextRules::for_symbols(alphabet.symbols()), frame_seconds};
}

SearchPlan plan_search(const SearchTarget& target, const SearchArguments& search) {
  const SearchOptions options = search.options();
  try {
    return {target, options};
  } catch (const Error& error) {
    search.rethrow(error);
  }
}

int decode_logits(const DecodeArguments& args) {
  const SearchTarget target = describe_logits(args);
  const SearchPlan plan = plan_search(target, args.search);
  for (const std::string& note : plan.notes()) print_note(note);

  Manifest inputs;
  for (const std::string& path : args.logits) inputs.utterances.push_back({.audio = path});
  const OutputGuard guard = guard_of(args, inputs);
  const std::string job =
      fmt::format("{} {} {}", target.vocabulary.listing(), target.frame_seconds, args.search.stamp());
  TranscriptWriter writer(args.output, inputs, guard, job, args.logits.size() == 1);
  const RowErrors errors(inputs);
  double searching = 0;
  const auto decode_one = [&](const Utterance& input) {
    const HostMatrix scores = read_logits(input.audio, target.vocabulary.classes());
    const Stopwatch clock;
    const Transcript transcript = plan.transcript(plan.search_ctc(scores.values));
    searching += clock.seconds();
    const Index frames = std::ssize(scores.values) / scores.columns;
    writer.write(input, target.frame_seconds * static_cast<double>(frames), transcript);
  };
  for (const Utterance& input : inputs.utterances) errors.attempt(input, [&] { decode_one(input); });
  if (plan.options().beam > 1) print_note(fmt::format("the search took {:.2f} ms", 1000 * searching));
  return errors.exit_status();
}

int decode(const DecodeArguments& args) {
  const std::array given{!args.inputs.empty(), !args.manifests.empty(), !args.logits.empty()};
  if (std::ranges::count(given, true) != 1)
    throw UsageError("give audio files, folders or -; or else --manifest or --logits");
  if (args.search.lists_alternatives() && args.output.format != "json")
    throw UsageError("--n-best needs --format json");
  if (args.logits.empty() ? args.frame_seconds.has_value() : !args.save_logits.empty())
    throw UsageError("--frame-seconds goes only with --logits, and --save-logits only with audio");
  if (!args.channels.is_mix() && (!args.logits.empty() || args.stream.is_asked_for(args.output.format)))
    throw UsageError("--channels goes with neither --stream nor --logits");
  if (args.channels.is_split() && (args.search.lists_alternatives() || !args.save_logits.empty()))
    throw UsageError("--channels split goes with neither --n-best nor --save-logits");
  if (args.stream.is_asked_for(args.output.format)) return decode_stream(args);
  return args.logits.empty() ? decode_audio(args) : decode_logits(args);
}

}  // namespace

Action define_decode(Options& options) {
  const auto args = std::make_shared<DecodeArguments>();
  options.list("audio", "PATH", args->inputs,
               "Audio files to transcribe, folders of them, or - for standard input");
  define_model_with_default(options, args->model);
  options.manifests("--manifest", args->manifests, "Transcribe the recordings that this manifest lists");
  args->channels.define(options, true);
  args->output.define(options);
  args->stream.define(options);
  args->search.define(options);
  args->search.define_n_best(options);
  Options logits = options.in_group("Saved logits");
  logits.text("--save-logits", "DIR", args->save_logits,
              "Also write each recording's CTC logits to this folder, as .npy");
  logits.list("--logits", "NPY", args->logits,
              "Decode saved CTC logits instead of audio: [frames, classes], with the blank last");
  logits.positive("--frame-seconds", args->frame_seconds, 10,
                  "With --logits, the seconds between two frames (default: the model's, or 0.02)");
  args->compute.define(options);
  return [args] { return decode(*args); };
}

}  // namespace asr::app
