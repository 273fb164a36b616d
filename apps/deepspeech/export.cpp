#include <nlohmann/json.hpp>

#include "asr/core/check.h"
#include "asr/core/output_file.h"
#include "deepspeech/stages.h"
#include "options/model_options.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

namespace fs = std::filesystem;

// A Markdown model card like DeepSpeech's. The values in its YAML header are quoted, so any text is valid.
std::string model_card(const Flags& flags) {
  std::string card = "---\n";
  for (const auto& [key, flag] : {std::pair{"author", "export_author_id"},
                                  {"model_name", "export_model_name"},
                                  {"model_version", "export_model_version"},
                                  {"contact_info", "export_contact_info"},
                                  {"license", "export_license"},
                                  {"language", "export_language"},
                                  {"min_ds_version", "export_min_ds_version"},
                                  {"max_ds_version", "export_max_ds_version"}})
    card += fmt::format("{}: {}\n", key, json_text(flags.text(flag)));
  return fmt::format("{}runtime: \"asr\"\n---\n{}\n", card, flags.text("export_description"));
}

}  // namespace

void prepare_export(const Flags& flags) {
  for (const char* name :
       {"export_file_name", "export_author_id", "export_model_name", "export_model_version"}) {
    if (flags.text(name).find('/') != std::string::npos)
      throw UsageError(fmt::format("--{} becomes part of a file's name, so it cannot hold a /", name));
  }
  const std::string folder = flags.text("export_dir");
  make_folder(folder);
  require(is_writable(folder), "{}: cannot be written to; give another --export_dir", folder);
}

void export_model(const Flags& flags, const StoredModel& model) {
  const fs::path folder = flags.text("export_dir");
  const std::string stem = (folder / flags.text("export_file_name")).string();
  print_native(Words{"convert", model.file.path().string(), "--out", stem + ".safetensors", "--beam",
                     flags.text("export_beam_width")} +
               (model.file.has_metadata("alphabet_file") && !model.file.metadata("alphabet_file").empty()
                    ? Words{"--alphabet", model.file.metadata("alphabet_file")}
                    : Words()));
  write_model(model, stem + ".safetensors", flags.integer("export_beam_width"));
  replace_file(folder / fmt::format("{}_{}_{}.md", flags.text("export_author_id"),
                                    flags.text("export_model_name"), flags.text("export_model_version")),
               model_card(flags));
  for (const char* extension : {".pb", ".pbmm", ".tflite"}) {
    if (flags.on("remove_export")) fs::remove(stem + extension);
    if (fs::exists(stem + extension))
      print_note(stem + extension + ": is an earlier export, not this model; --remove_export removes it");
  }
  print_note(fmt::format("exported {}.safetensors", stem));
}

}  // namespace asr::app
