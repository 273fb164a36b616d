// Finds the n-gram model that transformers keeps in language_model/, with pyctcdecode's settings in
// attrs.json.

#include <algorithm>

#include "asr/core/check.h"
#include "wav2vec2/import.h"

namespace asr::wav2vec2 {
namespace {

const std::string language_model_folder = "language_model";

// Prefers a KenLM binary to an ARPA file, because the binary loads faster. Empty if there is neither.
std::string choose_ngram_file(std::span<const std::string> names) {
  for (const std::string_view ending : {".bin", ".binary", ".arpa", ".arpa.gz"}) {
    const auto found =
        std::ranges::find_if(names, [&](const std::string& name) { return name.ends_with(ending); });
    if (found != names.end()) return language_model_folder + "/" + *found;
  }
  return {};
}

BundledLanguageModel fetch_language_model(hub::Repository& repository) {
  std::string file = choose_ngram_file(repository.list_local(language_model_folder));
  if (file.empty()) file = choose_ngram_file(repository.list_remote(language_model_folder));
  const std::optional<std::filesystem::path> path = file.empty() ? std::nullopt : repository.find(file);
  if (!path)
    fail(ErrorKind::not_found, "{}: has no ARPA or KenLM file in {}/", repository.name(),
         language_model_folder);
  const hub::JsonValue settings = repository.json(language_model_folder + "/attrs.json");
  return {*path, {settings["alpha"].number({0, 100}, 0.5), settings["beta"].number({-100, 100}, 1.5)}};
}

}  // namespace

std::function<BundledLanguageModel()> find_language_model(hub::Repository repository) {
  const bool is_here = !choose_ngram_file(repository.list_local(language_model_folder)).empty();
  const bool is_named =
      read_processor_settings(repository)["processor_class"].text() == "Wav2Vec2ProcessorWithLM";
  if (!is_here && !(is_named && repository.is_on_hub())) return {};
  return [repository = std::move(repository)] {
    hub::Repository own = repository;
    try {
      return fetch_language_model(own);
    } catch (const Error& error) {
      const std::string first = error.hint().empty() ? "" : error.hint() + ", or ";
      throw Error(error.kind(), error.message(),
                  first + "set the language model to none to decode without it", "lm");
    }
  };
}

}  // namespace asr::wav2vec2
