#include "commands.h"
#include "console.h"
#include "model_options.h"

namespace asr::app {
namespace {

struct ConvertArguments {
  std::string model;
  std::string out;
  std::string alphabet;
  std::optional<Index> beam;
};

int convert(const ConvertArguments& args) {
  // So no file of the original can be overwritten, either.
  if (!args.out.ends_with(".safetensors"))
    throw UsageError("--out takes a file whose name ends in .safetensors");
  const StoredModel stored = open_model(args.model, args.alphabet);
  // A wav2vec2 model is a whole folder.
  const std::filesystem::path out = std::filesystem::absolute(args.out);
  const auto is_the_model = [&](const std::filesystem::path& path) {
    std::error_code absent;
    return std::filesystem::exists(out, absent) &&
           std::filesystem::equivalent(stored.file.path(), path, absent);
  };
  if (is_the_model(out) || is_the_model(out.parent_path()))
    throw UsageError("--out would overwrite the model itself");
  write_model(stored, args.out, args.beam);
  print_result(printable(args.out));
  return 0;
}

}  // namespace

Action define_convert(Options& options) {
  const auto args = std::make_shared<ConvertArguments>();
  options.required("MODEL", "", args->model, model_help);
  options.required("--out", "FILE", args->out, "The model file to write");
  define_checkpoint_alphabet(options, args->alphabet);
  options.count("--beam", args->beam, 1, 10'000, "Store this as the default of asr deepspeech --beam_width");
  return [args] { return convert(*args); };
}

}  // namespace asr::app
