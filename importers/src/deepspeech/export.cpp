#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/mapped_file.h"
#include "deepspeech/import.h"

namespace asr::deepspeech {
namespace {

using tensorflow::take_fixed;
using tensorflow::TensorSet;

// A count, then in any order each label's number, size and bytes.
Labels labels_in(const TensorSet& tensors) {
  std::string_view bytes = tensors.text("metadata_alphabet");
  try {
    Labels labels(count_labels(tensors));
    for (auto left = take_fixed<std::uint16_t>(bytes); left > 0; --left) {
      const std::size_t number = take_fixed<std::uint16_t>(bytes);
      require(number < labels.size(),
              "{}: tensor layer_6/weights has {} labels, and metadata_alphabet more; export the model again, "
              "with its own alphabet",
              tensors.file(), labels.size());
      labels[number] = tensorflow::take_bytes(bytes, take_fixed<std::uint16_t>(bytes));
    }
    return labels;
  } catch (const tensorflow::Malformed&) {
    fail_damaged(tensors.file(), "tensor metadata_alphabet cannot be read");
  }
}

}  // namespace

bool is_export(const std::filesystem::path& path) {
  const MappedFile file = map_model_file(path);
  require(file.size < 8 || file.bytes().substr(4, 4) != "TFL3",
          "{}: is a TensorFlow Lite model, whose weights are quantised; give the .pbmm or the checkpoint "
          "that it was "
          "made from",
          path.string());
  return path.extension() == ".pb" || path.extension() == ".pbmm" || TensorSet::is_graph(file.bytes());
}

StoredModel import_export(const std::filesystem::path& path) {
  TensorSet tensors = TensorSet::read_graph(path);
  const auto number = [&](const std::string& name) {
    const double value = tensors.number(name).value_or(0);
    require(value > 0 && value < 1e9,
            "{}: has no usable tensor {}; give a whole export of DeepSpeech 0.7 to 0.9", tensors.file(),
            name);
    return value;
  };
  // Before that, the mel bands ended at 4 kHz.
  require(number("metadata_version") >= 6,
          "{}: is from DeepSpeech 0.6 or earlier; give an export of 0.7 to 0.9", tensors.file());
  const Settings settings{.relu_clip = number("Minimum/y"),
                          .sample_rate = static_cast<int>(number("metadata_sample_rate")),
                          .window_ms = number("metadata_feature_win_len"),
                          .step_ms = number("metadata_feature_win_step")};
  return convert(
      tensors, settings, labels_in(tensors),
      {{"format", "deepspeech-export"}, {"beam", fmt::format("{}", number("metadata_beam_width"))}}, false);
}

}  // namespace asr::deepspeech
