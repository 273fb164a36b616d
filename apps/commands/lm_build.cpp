#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/output_file.h"
#include "asr/core/text_lines.h"
#include "asr/core/units.h"
#include "asr/core/words.h"
#include "asr/data/manifest.h"
#include "asr/decoder/arpa.h"
#include "asr/decoder/kneser_ney.h"
#include "asr/decoder/language_model.h"
#include "commands.h"
#include "commands/lm_text.h"
#include "terminal/console.h"
#include "terminal/row_errors.h"

namespace asr::app {
namespace {

namespace fs = std::filesystem;

struct LmBuildArguments {
  std::vector<std::string> inputs;
  std::string out;
  std::optional<Index> order;
  std::string prune;
  std::optional<Index> most_words;
  bool characters = false;
  bool force = false;
  TextOptions text;
};

std::vector<std::uint32_t> parse_pruning(std::string list) {
  std::ranges::replace(list, ',', ' ');
  std::vector<std::uint32_t> counts;
  bool numbers = true;
  for (const std::string_view word : words_of(list)) {
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), counts.emplace_back());
    numbers = numbers && end == word.data() + word.size() && error == std::errc();
  }
  if (!numbers || counts.empty() || counts[0] != 0 || !std::ranges::is_sorted(counts))
    throw UsageError(
        "--prune takes a count for each order, starting with 0 and never falling, such as 0,0,1");
  return counts;
}

bool is_arpa(const std::string& input) {
  if (!fs::is_regular_file(input)) return false;
  require(!LanguageModel::is_binary(input),
          "{}: is a binary language model, which --lm takes as it is; give text or ARPA", input);
  return looks_like_arpa(input);
}

// Calls `take` with each line of a text file, or each transcript of a manifest. Returns the number of
// manifest rows that were skipped.
Index for_each_line(const std::string& input, OutputGuard& guard, FunctionRef<void(std::string_view)> take) {
  require(!is_arpa(input),
          "{}: is a language model, not text; give it alone, with no other option, to convert it", input);
  if (is_manifest(input)) {
    const Manifest manifest = read_manifest(input, Wanted::text, "train");
    for (const std::vector<std::string>* files : {&manifest.files, &manifest.other_files}) {
      for (const std::string& file : *files) guard.add_input(file);
    }
    for (const Utterance& utterance : manifest.utterances) take(utterance.text);
    return RowErrors(manifest).count();
  }
  TextLines lines(input);
  while (const std::optional<std::string_view> line = lines.next()) {
    if (lines.number() == 1 && starts_manifest(*line))
      fail("{}: a manifest cannot come through a pipe; give its path", lines.where());
    take(*line);
  }
  return 0;
}

TrainingText read_sentences(const LmBuildArguments& args, OutputGuard& guard, Index& skipped) {
  TextRules rules = args.text.target().rules;
  TrainingText text;
  std::vector<std::string_view> words;
  const auto add = [&](std::string_view line) {
    const std::string normalized = rules.normalize(without_marks(line));
    split_words(normalized, words);
    if (args.characters) std::erase(words = characters_of(normalized), " ");
    text.add(words);
  };

  // The first lines are held back until it is known whether the text needs Turkish casing.
  constexpr std::size_t max_held = 10'000;
  std::vector<std::string> held;
  bool holding = args.text.leaves_style_open();
  const auto release = [&] {
    TurkishTally tally;
    for (const std::string& line : held) tally.add(line);
    if (tally.is_turkish()) {
      rules.style = TextRules::Style::turkish;
      print_note(turkish_notice);
    }
    std::ranges::for_each(std::exchange(held, {}), add);
    holding = false;
  };
  for (const std::string& input : args.inputs) {
    skipped += for_each_line(input, guard, [&](std::string_view line) {
      if (held.size() == max_held) release();
      if (holding) {
        held.emplace_back(line);
      } else {
        add(line);
      }
    });
  }
  release();
  require(text.sentences() > 0, "{}: has no words to make a language model of",
          fmt::format("{}", fmt::join(args.inputs, ", ")));
  return text;
}

NgramTrie estimate(const LmBuildArguments& args, OutputGuard& guard, Index& skipped) {
  EstimationOptions options;
  options.order = static_cast<int>(args.order.value_or(options.order));
  options.most_words = args.most_words.value_or(0);
  if (!args.prune.empty()) options.prune = parse_pruning(args.prune);
  TrainingText text = read_sentences(args, guard, skipped);
  print_note(fmt::format("text: {} sentences, {} words", text.sentences(), text.words()));
  std::vector<int> plain;
  NgramTrie model = std::move(text).estimate(options, plain);
  if (!plain.empty())
    print_note(
        fmt::format("the text is too small or too uniform to estimate Kneser-Ney discounts for order {}; "
                    "default discounts are used",
                    fmt::join(plain, ", ")));
  return model;
}

int build(const LmBuildArguments& args) {
  if (args.inputs.empty()) throw UsageError("give text files, manifests, or - for standard input");
  OutputGuard guard(args.force);
  for (const std::string& input : args.inputs) guard.add_input(input);
  args.text.add_inputs_to(guard);
  guard.check(args.out);
  const bool converting = args.inputs.size() == 1 && !args.order && args.prune.empty() && !args.most_words &&
                          is_arpa(args.inputs[0]);
  Index skipped = 0;
  const NgramTrie model = converting ? read_arpa(args.inputs[0]) : estimate(args, guard, skipped);
  // The output is checked again, because a manifest may have named it as an input, or another program may
  // have written it meanwhile.
  guard.check(args.out);
  if (args.out.ends_with(".arpa") || args.out.ends_with(".arpa.gz")) {
    write_arpa(model, args.out);
  } else {
    LanguageModel::write_compact(model, args.out);
  }
  std::vector<std::size_t> counts(model.levels.size());
  std::ranges::transform(model.levels, counts.begin(), &NgramTrie::Level::size);
  std::error_code device;
  const std::uintmax_t bytes = fs::file_size(args.out, device);
  const std::string summary = fmt::format("{}: {} n-grams by order{}", printable(args.out),
                                          fmt::join(counts, " + "), device ? "" : ", " + format_bytes(bytes));
  (is_standard_output(args.out) ? print_note : print_result)(summary);
  return skipped == 0 ? 0 : 1;
}

}  // namespace

Action define_lm_build(Options& options) {
  const auto args = std::make_shared<LmBuildArguments>();
  options.group("Input and output");
  options.list("text", "FILE", args->inputs,
               "Text files with one sentence per line, manifests, or - for standard input; or one ARPA file "
               "to convert");
  options.required("--out", "FILE", args->out,
                   "Output file, or - for standard output: ARPA if it ends in .arpa or .arpa.gz, and "
                   "otherwise the compact binary format");
  OutputGuard::define(options, args->force);
  options.group("N-gram estimation");
  options.count("--order", args->order, 2, highest_order, "N-gram order of the language model (default: 4)");
  options.text("--prune", "COUNTS", args->prune,
               "Prune n-grams with at most this count, given per order, such as 0,0,1 (default: no pruning)");
  options.count("--max-words", args->most_words, 1, 1'000'000'000,
                "Limit the vocabulary to this many of the most frequent words (default: no limit)");
  options.flag("--characters", args->characters,
               "Treat each character as a word, for languages written without spaces");

  args->text.define(options);
  return [args] { return build(*args); };
}

}  // namespace asr::app
