#include <fmt/format.h>

#include "asr/core/error.h"
#include "asr/core/output_file.h"
#include "asr/models/run_files.h"
#include "asr/train/options.h"
#include "commands.h"
#include "options/compute.h"
#include "options/search.h"
#include "report/html.h"
#include "report/page.h"
#include "report/word_changes.h"
#include "terminal/console.h"
#include "terminal/row_errors.h"

namespace asr::app {
namespace {

struct ReportArguments {
  std::string run;
  std::string out;
  std::vector<std::string> manifests;
  std::optional<Index> worst;
  bool force = false;
  SearchArguments search;
  ComputeOptions compute;
};

// Compares the run's model with the one that it started from, which may be gone or unable to transcribe.
std::string changes_section(const ReportArguments& args, const Manifest& inputs, const Evaluation& after,
                            const Scoring& scoring) {
  try {
    const std::filesystem::path settings = std::filesystem::path(args.run) / run_files::config;
    std::error_code absent;
    const std::string init =
        std::filesystem::exists(settings, absent) ? TrainingOptions::read(settings).init : "";
    if (init.empty()) return {};
    const auto ignore = [](const Utterance&, const Error&) {};
    return word_changes_html(evaluate(args.search.open(args.compute.open(), init), inputs, ignore, {scoring}),
                             after);
  } catch (const Error& error) {
    print_note(fmt::format("the comparison with the starting model is left out: {}", describe(error)));
    return {};
  }
}

std::string evaluation_section(const ReportArguments& args, std::span<const std::string> manifests,
                               std::string_view split, Index& skipped) {
  const Manifest inputs = read_manifests(manifests, Wanted::both, split);
  std::optional<Recognizer> recognizer = args.search.open(args.compute.open(), args.run);
  const Evaluation evaluation = evaluate(*recognizer, inputs, RowErrors(inputs));
  const Scoring scoring = scoring_like(*recognizer);
  recognizer.reset();
  skipped = evaluation.skipped;
  return changes_section(args, inputs, evaluation, scoring) +
         evaluation_html(inputs.name, evaluation, args.worst.value_or(12));
}

// Evaluates the run's dev set. A failure only becomes a note, so that a run which was copied from another
// machine, or has no model yet, still gets its training curves.
std::string dev_section(const ReportArguments& args, const std::filesystem::path& settings, Index& skipped) {
  try {
    std::vector<std::string> dev = TrainingOptions::read(settings).dev;
    const std::filesystem::path held_out = settings.parent_path() / run_files::held_out;
    if (std::error_code absent; dev.empty() && std::filesystem::exists(held_out, absent))
      dev = {held_out.string()};
    return dev.empty() ? "" : evaluation_section(args, dev, "dev", skipped);
  } catch (const Error& error) {
    const std::string note = fmt::format("the dev set is left out: {}", describe(error));
    print_note(note);
    return "<h2>No evaluation</h2>\n<p>" + escaped(note) + "</p>\n";
  }
}

int report(const ReportArguments& args) {
  const std::filesystem::path run(args.run);
  const std::filesystem::path out = args.out.empty() ? run / "report.html" : std::filesystem::path(args.out);
  std::error_code absent;
  if (out.extension() != ".html" && out.extension() != ".htm" && !is_standard_output(out) &&
      !std::filesystem::is_other(out, absent))
    throw UsageError("--out must name a .html file");
  const History history = read_history(run);
  const std::filesystem::path settings = run / "config.toml";
  const OutputGuard guard(args.force);
  guard.check(out,
              is_report_page(out) ? OutputGuard::Existing::regenerated : OutputGuard::Existing::user_file);
  std::string evaluation;
  Index skipped = 0;
  if (args.worst != 0)
    evaluation = args.manifests.empty() ? dev_section(args, settings, skipped)
                                        : evaluation_section(args, args.manifests, "test", skipped);

  replace_file(out, report_page(args.run, history, evaluation,
                                std::filesystem::exists(settings, absent) ? read_file(settings) : ""));
  if (!is_standard_output(out)) print_result(printable(out.string()));
  return skipped == 0 ? 0 : 1;
}

}  // namespace

Action define_report(Options& options) {
  const auto args = std::make_shared<ReportArguments>();
  options.required("RUN", "", args->run,
                   "Run directory written by asr train; training may still be in progress");
  options.text("--out", "FILE", args->out, "HTML file to write (default: report.html in the run directory)");
  options.manifests("--manifest", args->manifests,
                    "Data set on which to evaluate the run's best model (default: the run's dev set)");
  options.count("--worst", args->worst, 0, 1000,
                "Number of utterances with the most errors to show; 0 skips the evaluation (default: 12)");
  OutputGuard::define(options, args->force);
  args->search.define(options);
  args->compute.define(options);
  return [args] { return report(*args); };
}

}  // namespace asr::app
