#include "lm/tuned_weights.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "asr/core/check.h"
#include "asr/core/checksum.h"
#include "asr/core/limits.h"
#include "asr/core/output_file.h"

namespace asr {
namespace {

constexpr int format_version = 1;

}  // namespace

std::filesystem::path tuned_weights_file(const std::filesystem::path& model) {
  return model.string() + ".weights.json";
}

std::string fingerprint_of(const std::filesystem::path& model) {
  if (!std::filesystem::is_regular_file(model)) return {};
  std::string start(limits::mib, '\0');
  start.resize(std::ifstream(model, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
  return checksum_of(start);
}

std::optional<Tuned> read_tuned_weights(const std::filesystem::path& model) {
  const std::filesystem::path path = tuned_weights_file(model);
  if (!std::filesystem::exists(path)) return std::nullopt;
  try {
    const nlohmann::json stored = nlohmann::json::parse(read_file(path, limits::small_file_bytes));
    require(stored.at("format_version") <= format_version, ErrorKind::unsupported,
            "{}: is of a later format; use a newer asr", path.string());
    if (stored.at("model_bytes") != std::filesystem::file_size(model)) return std::nullopt;
    if (stored.contains("model_checksum") && stored["model_checksum"] != fingerprint_of(model))
      return std::nullopt;
    const LmWeights weights{stored.at("weight").get<double>(), stored.at("word_bonus").get<double>()};
    require(is_valid(weights), "{}: its weights are out of range; delete it, and tune again", path.string());
    return Tuned{weights, stored.at("closed").get<bool>()};
  } catch (const nlohmann::json::exception& error) {
    fail("{}: cannot be read ({}); delete it, and tune again", path.string(), error.what());
  }
}

void write_tuned_weights(const std::filesystem::path& model, const Tuned& tuned) {
  const nlohmann::json stored{
      {"format_version", format_version},        {"model_bytes", std::filesystem::file_size(model)},
      {"model_checksum", fingerprint_of(model)}, {"weight", tuned.weights.weight},
      {"word_bonus", tuned.weights.word_bonus},  {"closed", tuned.closed}};
  replace_file(tuned_weights_file(model), stored.dump(2) + "\n");
}

}  // namespace asr
