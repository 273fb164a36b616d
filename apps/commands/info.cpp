#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "asr/models/model.h"
#include "commands.h"
#include "options/model_options.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

using Json = nlohmann::ordered_json;

struct InfoArguments {
  std::string model;
  std::string alphabet;
  bool json = false;
  bool architecture = false;
};

std::string describe_streaming(const Architecture& architecture) {
  if (architecture.head->attends_to_frames()) return "no: its decoder attends to the whole utterance";
  const std::optional<std::string> obstacle = architecture.why_not_streaming();
  return obstacle ? "in overlapping windows, because " + *obstacle : "yes";
}

void print_summary(const StoredModel& stored, const Model& model) {
  const FrontEndOptions& features = stored.description.architecture.features;
  const Vocabulary& vocabulary = stored.description.vocabulary;
  const auto row = [](std::string_view name, std::string_view value) {
    print_result(fmt::format("{:<12}{}", name, printable(value)));
  };
  row("file", stored.file.path().string());
  row("format", stored.file.has_metadata("checksum")
                    ? fmt::format("version {}, checksum {} (verified)",
                                  stored.file.metadata("format_version"), stored.file.metadata("checksum"))
                    : stored.file.metadata("format"));
  row("input",
      features.type == FeatureType::waveform
          ? fmt::format("{} Hz; the waveform", features.sample_rate)
          : fmt::format("{} Hz; {} {}, {} ms windows every {} ms", features.sample_rate, features.width(),
                        features.type == FeatureType::mfcc ? "MFCCs" : "log-mel bands", features.window_ms,
                        features.hop_ms));
  row("output", fmt::format("{}, a frame every {:g} ms", model.architecture().head->title(),
                            1000 * model.output_frame_seconds()));
  row("streams", describe_streaming(model.architecture()));
  row("alphabet",
      fmt::format("\"{}\" ({} {})", vocabulary.listing(), vocabulary.blank(), vocabulary.unit_name()));
  row("text", stored.file.metadata("text_normalization"));
  row("parameters", std::to_string(model.parameters().elements()));
  std::size_t longest = 0;
  for (const Parameter& parameter : model.parameters()) longest = std::max(longest, parameter.name.size());
  for (const auto& [name, value] : model.parameters())
    row("", fmt::format("{:<{}}  {}{}", name, longest, to_string(value.shape()),
                        value.dtype() == DType::f32 ? "" : fmt::format(" {}", to_string(value.dtype()))));
}

int info(const InfoArguments& args) {
  if (args.model.empty()) throw UsageError("give a model file or a run directory");
  const StoredModel stored = open_model(args.model, args.alphabet);
  const std::string architecture = stored.description.architecture.to_toml();
  Context ctx;
  const Model model(ctx, stored);
  if (args.json) {
    const bool ours = stored.file.has_metadata("checksum");
    print_json({{"file", stored.file.path().string()},
                {"format", stored.file.metadata("format")},
                {"format_version", ours ? Json(std::stoi(stored.file.metadata("format_version"))) : Json()},
                {"checksum", ours ? Json(stored.file.metadata("checksum")) : Json()},
                {"parameters", model.parameters().elements()},
                {"family", model.architecture().head->family()},
                {"sample_rate", model.front_end().options().sample_rate},
                {"frame_seconds", model.output_frame_seconds()},
                {"streams", !model.architecture().head->attends_to_frames()},
                {"alphabet", stored.description.vocabulary.spellings()},
                {"blank", stored.description.vocabulary.blank()},
                {"architecture", architecture}});
  } else if (args.architecture) {
    print_result(architecture);
  } else {
    print_summary(stored, model);
  }
  return 0;
}

}  // namespace

Action define_info(Options& options) {
  const auto args = std::make_shared<InfoArguments>();
  options.text("MODEL", "", args->model, model_help);
  options.text("--model", "MODEL", args->model, "The model, as an alternative to the MODEL argument");
  define_checkpoint_alphabet(options, args->alphabet);
  options.flag("--json", args->json, "Print the model's details as one JSON object");
  options.flag("--arch", args->architecture, "Print the architecture as TOML, for asr train --arch");
  return [args] { return info(*args); };
}

}  // namespace asr::app
