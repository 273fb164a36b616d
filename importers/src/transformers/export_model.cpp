#include "asr/importers/export_model.h"

#include <sstream>

#include "asr/core/check.h"
#include "asr/core/output_file.h"
#include "asr/importers/load_model.h"
#include "transformers/folder_writer.h"

namespace asr {
namespace {

// Dropout does not affect decoding, and transformers has fewer rates than asr.
std::string layers_without_dropout(const Architecture& architecture) {
  std::istringstream lines(architecture.to_toml());
  std::string kept;
  for (std::string line; std::getline(lines, line);)
    kept += line.find("dropout = ") == std::string::npos ? line + "\n" : "";
  return kept;
}

// The JSON files cannot express every setting of asr's, so the folder is read back and compared.
void write_and_check(const StoredModel& model, const std::filesystem::path& folder) {
  FolderWriter writer(model, folder);
  const Architecture& architecture = model.description.architecture;
  if (architecture.head->attends_to_frames()) {
    write_whisper(writer);
  } else if (architecture.features.type == FeatureType::waveform) {
    write_wav2vec2(writer);
  } else {
    write_parakeet(writer);
  }
  writer.write_weights();
  const ModelDescription written = load_model(folder).description;
  if (layers_without_dropout(written.architecture) != layers_without_dropout(architecture))
    writer.refuse(FolderWriter::other_layers);
  if (written.vocabulary.spellings() != model.description.vocabulary.spellings())
    writer.refuse("its tokenizer cannot hold this vocabulary");
}

}  // namespace

void export_to_transformers(const StoredModel& model, const std::filesystem::path& folder) {
  const std::filesystem::path target =
      (std::filesystem::weakly_canonical(std::filesystem::absolute(folder)) / "").parent_path();
  std::error_code error;
  require(!std::filesystem::exists(target, error) ||
              (std::filesystem::is_directory(target) && std::filesystem::is_empty(target, error)),
          for_setting("out"), "{}: is not an empty folder; remove it, or choose another", folder.string());
  const std::filesystem::path temporary = target.parent_path() / unique_temporary_name();
  make_folder(temporary);
  try {
    write_and_check(model, temporary);
    std::filesystem::rename(temporary, target, error);
    require(!error, ErrorKind::io, "{}: cannot be made ({}); choose another folder", folder.string(),
            error.message());
  } catch (...) {
    std::filesystem::remove_all(temporary, error);
    throw;
  }
}

}  // namespace asr
