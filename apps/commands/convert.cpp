#include <map>

#include "asr/core/output_file.h"
#include "asr/importers/export_model.h"
#include "commands.h"
#include "options/model_options.h"
#include "output/output_guard.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

struct ConvertArguments {
  std::string model;
  std::string out;
  std::string alphabet;
  std::string to = "asr";
  std::string weights = "f32";
  std::optional<Index> beam;
  bool force = false;
};

int convert_to_transformers(const ConvertArguments& args) {
  if (args.weights != "f32" || args.beam)
    throw UsageError("--weights and --beam do not go with --to transformers");
  if (args.out == "-") throw UsageError("--to transformers writes a folder; name one as --out");
  export_to_transformers(open_model(args.model, args.alphabet), args.out);
  print_result(printable(args.out));
  return 0;
}

int convert(const ConvertArguments& args) {
  if (args.to == "transformers") return convert_to_transformers(args);
  if (std::error_code absent; !args.out.ends_with(".safetensors") && !is_standard_output(args.out) &&
                              !std::filesystem::is_other(args.out, absent))
    throw UsageError("--out takes a file whose name ends in .safetensors");
  const StoredModel stored = open_model(args.model, args.alphabet);
  OutputGuard guard(args.force);
  guard.add_input(stored.file.path());
  guard.add_input(args.alphabet);
  guard.check(args.out);
  const std::map<std::string, DType> types{{"f32", DType::f32}, {"bf16", DType::bf16}, {"int8", DType::int8}};
  write_model(stored, args.out, args.beam, types.at(args.weights));
  if (stored.find_language_model)
    print_note("the converted file does not include the language model; give that as --lm when decoding");
  if (!is_standard_output(args.out)) print_result(printable(args.out));
  return 0;
}

}  // namespace

Action define_convert(Options& options) {
  const auto args = std::make_shared<ConvertArguments>();
  options.required("MODEL", "", args->model, model_help);
  options.required("--out", "PATH", args->out, "The model file to write, or a new folder for transformers");
  options.choice("--to", args->to, {"asr", "transformers"},
                 "The program to convert for; transformers takes Parakeet, Whisper and wav2vec2 models");
  options.choice("--weights", args->weights, {"f32", "bf16", "int8"},
                 "Number format of the weight matrices: bf16 halves the file, and int8 quarters it");
  OutputGuard::define(options, args->force);
  define_checkpoint_alphabet(options, args->alphabet);
  options.count("--beam", args->beam, 1, 10'000,
                "Beam width to store as the default for asr deepspeech --model");
  return [args] { return convert(*args); };
}

}  // namespace asr::app
