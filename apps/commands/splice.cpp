#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "asr/core/check.h"
#include "asr/core/output_file.h"
#include "asr/data/audio_stream.h"
#include "asr/data/splicing.h"
#include "asr/data/wav.h"
#include "commands.h"
#include "options/compute.h"
#include "options/model_options.h"
#include "options/search.h"
#include "terminal/console.h"
#include "terminal/row_errors.h"

namespace asr::app {
namespace {

struct SpliceArguments {
  std::string model;
  std::string alphabet;
  std::vector<std::string> manifests;
  std::string out;
  std::optional<double> hours;
  std::optional<Index> seed;
  ComputeOptions compute;
};

std::vector<Phrase> phrases_of(const Recognizer& aligner, const Utterance& row) {
  const std::vector<float> samples =
      AudioStream(audio_file(row), aligner.sample_rate(), row.excerpt).read_rest();
  const Recognition aligned =
      aligner.align(AudioInput::samples(samples, 0, row.audio), row.text, {.allow_mismatch = false});
  std::vector<TimedWord> words;
  words.reserve(aligned.transcript.words.size());
  for (const Word& word : aligned.transcript.words) words.push_back({word.text, word.start, word.end});
  return cut_into_phrases(samples, aligner.sample_rate(), words);
}

// Writes the spliced clips and their manifest. The manifest is written last, so a folder that has one is
// complete.
void write_corpus(const Splicer& splicer, double seconds, int sample_rate, const SpliceArguments& args) {
  const std::filesystem::path folder = args.out;
  const Random random(args.seed.value_or(1));
  std::string rows;
  Index count = 0;
  for (double done = 0; done < seconds; ++count) {
    const Phrase utterance = splicer.draw(random.fork(count));
    const std::string name = fmt::format("{:06}.wav", count);
    const double duration = static_cast<double>(utterance.samples.size()) / sample_rate;
    File(folder / name, File::Mode::create_new).write(encode_wav(utterance.samples, sample_rate));
    rows += json_text({{"audio_filepath", name},
                       {"text", fmt::format("{}", fmt::join(utterance.words, " "))},
                       {"duration", duration}});
    rows += '\n';
    done += duration;
  }
  const std::filesystem::path manifest = folder / "manifest.jsonl";
  require(sync_file_system(folder), ErrorKind::io, "{}: the clips could not all be stored; is the disk full?",
          args.out);
  replace_file(manifest, rows);
  print_note(fmt::format("wrote {:.2f} hours, in {} clips", seconds / 3600, count));
  print_result(printable(manifest.string()));
}

int splice(const SpliceArguments& args) {
  if (args.manifests.empty()) throw UsageError("give the recordings and their transcripts, as --manifest");
  const Manifest corpus = read_manifests(args.manifests, Wanted::both, "train");
  const Recognizer aligner = open_aligner(args.compute.open(), args.model, args.alphabet);
  make_folder(args.out);
  std::error_code unreadable;
  require(std::filesystem::is_empty(args.out, unreadable),
          "{}: is not empty; remove it, or choose another --out", args.out);

  const RowErrors errors(corpus);
  std::vector<Phrase> phrases;
  for (const Utterance& row : corpus.utterances)
    errors.attempt(row, [&] { std::ranges::move(phrases_of(aligner, row), std::back_inserter(phrases)); });
  require(!phrases.empty(), "{}: gave no phrase to splice; it needs speech with a pause every few seconds",
          corpus.name);
  double seconds = 0;
  for (const Phrase& phrase : phrases)
    seconds += static_cast<double>(phrase.samples.size()) / aligner.sample_rate();
  print_note(fmt::format("cut {:.2f} hours into {} phrases", seconds / 3600, phrases.size()));

  constexpr double usual_multiple = 8;
  write_corpus(Splicer(std::move(phrases)), args.hours ? 3600 * *args.hours : usual_multiple * seconds,
               aligner.sample_rate(), args);
  return errors.exit_status();
}

}  // namespace

Action define_splice(Options& options) {
  const auto args = std::make_shared<SpliceArguments>();
  options.group("Input");
  options.required("--model", "MODEL", args->model,
                   "Model for forced alignment of the words; a rough model is good enough");
  define_checkpoint_alphabet(options, args->alphabet);
  options.manifests("--manifest", args->manifests, "Manifests of the training data to cut into phrases");
  options.group("Output");
  options.required("--out", "DIR", args->out,
                   "Output folder for the clips and manifest.jsonl; it must be empty or new");
  options.positive("--hours", args->hours, 1000,
                   "Hours of audio to generate (default: eight times the audio that was cut)");
  options.count("--seed", args->seed, 0, std::numeric_limits<std::int32_t>::max(),
                "Random seed for choosing the phrases (default: 1)");
  args->compute.define(options);
  return [args] { return splice(*args); };
}

}  // namespace asr::app
