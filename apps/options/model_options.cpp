#include "options/model_options.h"

#include <fmt/format.h>

#include "asr/importers/load_model.h"
#include "asr/models/model.h"
#include "output/output_journal.h"
#include "terminal/console.h"
#include "terminal/progress_bar.h"

namespace asr::app {

void define_checkpoint_alphabet(Options& options, std::string& alphabet) {
  options.text("--alphabet", "FILE", alphabet, "Alphabet file that a DeepSpeech checkpoint was trained with");
}

StoredModel open_model(const std::string& path, const std::string& alphabet) {
  StoredModel stored = load_model(path, {.alphabet = alphabet, .progress = download_display()});
  for (const std::string& note : std::exchange(stored.notes, {})) print_note(note);
  return stored;
}

void write_model(const StoredModel& stored, const std::filesystem::path& path, std::optional<Index> beam,
                 DType matrices) {
  Metadata more;
  if (const std::optional<double> own = stored.number("beam")) more["beam"] = fmt::format("{}", *own);
  if (beam) more["beam"] = std::to_string(*beam);
  if (path.has_parent_path()) make_folder(path.parent_path());
  Context host;
  Model(host, stored).save(host, path, more, matrices);
}

}  // namespace asr::app
