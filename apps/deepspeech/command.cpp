#include "deepspeech/command.h"

#include <algorithm>
#include <array>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/core/stop_signal.h"
#include "asr/data/manifest.h"
#include "asr/importers/load_model.h"
#include "asr/train/train.h"
#include "commands.h"
#include "deepspeech/source.h"
#include "deepspeech/stages.h"
#include "output/output_guard.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

namespace fs = std::filesystem;

bool is_for_client(std::string_view word) {
  constexpr std::array marks{"--model", "-m", "--audio", "-a", "--version"};
  return std::ranges::count(marks, word.substr(0, word.find('='))) > 0;
}

int print_help() {
  print_text(fmt::format(
      "Stands in for DeepSpeech.py, and with --model and --audio for the deepspeech client.\n"
      "docs/deepspeech.md says what each flag becomes, and where the two differ.\n\n"
      "Example:\n  asr deepspeech --train_files train.csv --dev_files dev.csv --checkpoint_dir ckpt "
      "--n_hidden 512\n"
      "  asr deepspeech --model output_graph.pbmm --scorer kenlm.scorer --audio hello.wav\n\n"
      "The flags of DeepSpeech.py, with their defaults; --flagfile FILE reads more:\n{}\nThe client's:\n{}",
      describe(training_flags()), describe(client_flags())));
  return 0;
}

// Checks the inputs and outputs of testing and export before training, so that a mistake does not cost a
// whole run.
void check_later_stages(const Flags& flags) {
  decoding_of(flags).search.options();
  const std::vector<std::string> test_files = flags.list("test_files");
  const Manifest tests = read_manifests(test_files, Wanted::both, "test");
  if (const fs::path output = flags.text("test_output_file"); !output.empty()) {
    require(!is_folder(output), "{}: is a folder; give --test_output_file a file", output.string());
    OutputGuard guard(true);  // DeepSpeech replaces its results
    guard.add_inputs(tests);
    for (const char* name : {"train_files", "dev_files"}) {
      for (const std::string& file : flags.list(name)) guard.add_input(file);
    }
    for (const char* name : {"alphabet_config_path", "scorer_path"}) guard.add_input(flags.text(name));
    guard.check(output);
  }
  if (!flags.text("export_dir").empty()) prepare_export(flags);
  if (const std::string audio = flags.text("one_shot_infer"); !audio.empty())
    require(is_readable(audio), "{}: cannot be read; give --one_shot_infer a recording", audio);
  if (!flags.list("train_files").empty() && flags.list("dev_files").empty() &&
      flags.text("load_evaluate") == "best")
    throw UsageError("--load_evaluate best needs --dev_files to tell the best by");
}

// NOLINTBEGIN(misc-no-recursion): the native commands that it runs never run it

// Trains by running the equivalent `asr train` command, so errors name that command's flags.
int train(const Flags& flags, const fs::path& run) {
  const Words command = plan_training(flags, run);
  print_native(command);
  try {
    const int status = run_command(command);
    if (StopSignal::received())
      print_note(
          "that is the native command above; asr deepspeech starts a new run from the best epoch, or with "
          "--load_train last from here");
    return status;
  } catch (const Error& error) {
    if (error.setting().empty()) throw;
    throw Error(error.kind(), describe(error) + " (that is an option of the native command above)");
  }
}

int run_stages(const Flags& flags) {
  const auto asks = [&](std::string_view name) { return !flags.text(name).empty(); };
  const bool uses_model = asks("test_files") || asks("export_dir") || asks("one_shot_infer");
  if (!uses_model && !asks("train_files"))
    throw UsageError(
        "give --train_files, --test_files, --export_dir or --one_shot_infer; or else --model and --audio");
  if (launched_processes() > 1)
    throw UsageError(
        "this runs on one machine; start it alone, and give the native command that it prints to the "
        "launcher");
  check_later_stages(flags);

  fs::path trained;
  if (!flags.list("train_files").empty() && flags.integer("epochs") > 0) {
    trained = next_numbered_run(checkpoint_folder(flags, "save_checkpoint_dir"));
    // As in DeepSpeech, Ctrl-C ends only the training.
    if (const int status = train(flags, trained); status != 0 && !StopSignal::was_ctrl_c()) return status;
  }
  if (!uses_model) return 0;
  const fs::path folder = trained.empty() ? checkpoint_folder(flags, "load_checkpoint_dir") : trained;
  StoredModel model = open_checkpoint(find_to_evaluate(flags, folder), flags, false);
  for (const std::string& note : std::exchange(model.notes, {})) print_note(note);
  if (asks("export_dir"))
    export_model(flags, model);  // before testing, so that a bad test set cannot prevent it
  int status = asks("test_files") ? test(flags, model) : 0;
  if (asks("one_shot_infer")) status = std::max(status, infer_one(flags, model));
  return status;
}

int run(std::span<const std::string> arguments) {
  const bool client = std::ranges::any_of(arguments, is_for_client);
  const Flags flags(client ? client_flags() : training_flags(), arguments);
  if (flags.on("help") || (!client && (flags.on("helpfull") || flags.on("helpshort")))) return print_help();
  if (client && flags.on("version")) return run_command(Words{"--version"});
  if (!client && flags.integer("log_level") >= 3) silence_notes();
  for (const std::string& note : flags.notes()) print_note(note);
  if (!client && flags.on("only_check_args")) return 0;
  return client ? transcribe_as_client(flags) : run_stages(flags);
}

}  // namespace

int run_as_deepspeech(std::span<const std::string> arguments) {
  try {
    return run(arguments);
  } catch (const UsageError& error) {
    print_error(fmt::format("{}; see asr deepspeech --help", error.what()));
    return 2;
  }
}

// NOLINTEND(misc-no-recursion)

}  // namespace asr::app
