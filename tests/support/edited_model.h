#pragma once

// Helpers for the tiny models that transformers has saved in fixtures/.

#include <cmath>
#include <nlohmann/json.hpp>

#include "asr/core/file.h"
#include "support/files.h"

namespace asr::test {

/// A copy of a model's folder, whose files a test may change.
class EditedModel {
 public:
  explicit EditedModel(const std::string& original) { std::filesystem::copy(original, path()); }

  std::string path(const std::string& file = {}) const { return folder_ / ("model/" + file); }
  void write(const std::string& file, const std::string& text) const { folder_.write("model/" + file, text); }
  void set(const std::string& file, const std::string& pointer, const nlohmann::json& value) const {
    nlohmann::json contents = nlohmann::json::parse(read_file(path(file)));
    contents[nlohmann::json::json_pointer(pointer)] = value;
    write(file, contents.dump());
  }

 private:
  Scratch folder_;
};

/// The clips of these lengths that the fixtures' scripts compute.
inline std::vector<std::vector<float>> fixture_clips(std::span<const int> sample_counts) {
  std::vector<std::vector<float>> clips;
  for (const int count : sample_counts) {
    const int number = static_cast<int>(clips.size());
    std::vector<float>& samples = clips.emplace_back(count);
    for (int i = 0; i < count; ++i) {
      samples[i] = static_cast<float>(std::sin((0.05 * i) + number + (2e-5 * i * i)) *
                                      (((i * 7919) + (31 * number)) % 101) / 101);
    }
  }
  return clips;
}

}  // namespace asr::test
