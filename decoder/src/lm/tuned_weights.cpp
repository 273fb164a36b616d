#include "lm/tuned_weights.h"

#include <nlohmann/json.hpp>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/core/limits.h"

namespace asr {
namespace {

constexpr int format_version = 1;

std::filesystem::path file_beside(const std::filesystem::path& model) {
  return model.string() + ".weights.json";
}

}  // namespace

std::optional<Tuned> read_tuned_weights(const std::filesystem::path& model) {
  const std::filesystem::path path = file_beside(model);
  if (!std::filesystem::exists(path)) return std::nullopt;
  try {
    const nlohmann::json stored = nlohmann::json::parse(read_file(path, limits::small_file_bytes));
    require(stored.at("format_version") <= format_version, "{}: is of a later format; use a newer asr",
            path.string());
    if (stored.at("model_bytes") != std::filesystem::file_size(model)) return std::nullopt;
    const LmWeights weights{stored.at("weight").get<double>(), stored.at("word_bonus").get<double>()};
    require(is_sound(weights), "{}: its weights are out of range; delete it, and tune again", path.string());
    return Tuned{weights, stored.at("closed").get<bool>()};
  } catch (const nlohmann::json::exception& error) {
    fail("{}: cannot be read ({}); delete it, and tune again", path.string(), error.what());
  }
}

std::filesystem::path write_tuned_weights(const std::filesystem::path& model, const Tuned& tuned) {
  const nlohmann::json stored{{"format_version", format_version},
                              {"model_bytes", std::filesystem::file_size(model)},
                              {"weight", tuned.weights.weight},
                              {"word_bonus", tuned.weights.word_bonus},
                              {"closed", tuned.closed}};
  replace_file(file_beside(model), stored.dump(2) + "\n");
  return file_beside(model);
}

}  // namespace asr
