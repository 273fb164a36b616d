#include "source.h"

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/models/run_files.h"

namespace asr {

Source::Source(std::filesystem::path model, const ImportOptions& options) : path_(std::move(model)) {
  const bool folder = is_folder(path_);
  if (const auto found = folder ? find_model(path_, Pick::best_or_last, options.moments) : std::nullopt) {
    path_ = *found;
    return;
  }
  repository_ = hub::Repository::open(path_, options.progress);
  require(repository_ || !folder, ErrorKind::not_found,
          "{}: this folder has no {}, config.json or DeepSpeech checkpoint; give a model file, or the output "
          "folder of a training run",
          path_.string(), run_files::best_model);
}

std::optional<HubOrigin> Source::hub_origin() const {
  if (!repository_ || !repository_->is_on_hub()) return std::nullopt;
  return HubOrigin{repository_->name(), repository_->language(), repository_->folder()};
}

const MappedFile& Source::contents() {
  if (!contents_) contents_ = map_model_file(path_);
  return *contents_;
}

}  // namespace asr
