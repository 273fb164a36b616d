// Imports an exported DeepSpeech graph, which stores its alphabet and feature settings as constants.

#include <algorithm>

#include "asr/core/check.h"
#include "deepspeech/import.h"

namespace asr::deepspeech {
namespace {

using tensorflow::take_fixed;
using tensorflow::TensorSet;

// The serialised alphabet is a 16-bit count and then, in any order, each label's 16-bit index, 16-bit length
// and UTF-8 bytes.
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

bool is_tensorflow_lite(std::string_view bytes) { return bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3"; }

}  // namespace

bool is_export(Source& source) {
  const std::string_view bytes = source.contents().bytes();
  const std::filesystem::path extension = source.path().extension();
  return extension == ".pb" || extension == ".pbmm" || TensorSet::is_graph(bytes) ||
         is_tensorflow_lite(bytes);
}

StoredModel import_export(Source& source, const ImportOptions& /*options*/) {
  require(!is_tensorflow_lite(source.contents().bytes()), ErrorKind::unsupported,
          "{}: is a TensorFlow Lite model, whose weights are quantised; give the .pbmm or the checkpoint "
          "that it was made from",
          source.path().string());
  TensorSet tensors = TensorSet::read_graph(source.path(), source.contents());
  const auto number = [&](const std::string& name) {
    const double value = tensors.number(name).value_or(0);
    require(value > 0 && value < 1e9,
            "{}: has no usable tensor {}; give a whole export of DeepSpeech 0.7 to 0.9", tensors.file(),
            name);
    return value;
  };
  // Exports before version 6 used a mel filterbank that ended at 4 kHz, which is not implemented.
  require(number("metadata_version") >= 6, ErrorKind::unsupported,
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
