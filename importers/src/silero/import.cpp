// Silero VAD, by the Silero team, under the MIT licence. They publish its weights inside a Python wheel.

#include <algorithm>

#include "asr/core/check.h"
#include "asr/importers/silero.h"
#include "hub/assets.h"
#include "hub/environment.h"
#include "unpack.h"
#include "weight_map.h"

namespace asr {
namespace {

hub::Asset silero_wheel() {
  return {
      "https://files.pythonhosted.org/packages/45/e4/"
      "5b8e7edbd7dd64c56a5f2b6794cef3479a9cf6953cd369386a94e5a45f21/silero_vad-6.3-py3-none-any.whl",
      "4ac390372ab796e13051684f3f61bb87e2ee49ed947626285f4d55a19e6a3b90", 7169709};
}

MappedFile weights_in_wheel(const std::string& name, const MappedFile& wheel) {
  const std::string member = "silero_vad/data/silero_vad_16k.safetensors";
  const ArchiveFiles files = unpack_zip(name, wheel);
  require(files.contains(member), "{}: has no {}; give the wheel of silero-vad 6.3", name, member);
  return files.at(member);
}

std::shared_ptr<const VoiceDetector> import_silero(const std::string& name, const MappedFile& file) {
  constexpr auto channels = VoiceDetector::convolution_channels;
  constexpr Index width = channels.back();
  constexpr Index fourier_size = 2 * (channels[0] - 1);
  const SafetensorsFile stored(name, name.ends_with(".whl") ? weights_in_wheel(name, file) : file);
  WeightMap weights(name, stored.tensors(), "", "Silero VAD 6");
  weights.add_reshaped("fourier.weight", "stft_conv.weight", {2 * channels[0], 1, fourier_size},
                       {2 * channels[0], fourier_size});
  for (std::size_t i = 1; i < channels.size(); ++i) {
    const std::string layer = fmt::format("conv{}", i);
    weights.add_conv1d_weight(layer + ".weight", layer + ".weight", channels[i], channels[i - 1], 3);
    weights.add(layer + ".bias", layer + ".bias", {channels[i]});
  }
  weights.add_reshaped("lstm.input", "lstm_cell.weight_ih", {4 * width, width}, {1, 4 * width, width});
  weights.add_reshaped("lstm.recurrent", "lstm_cell.weight_hh", {4 * width, width}, {1, 4 * width, width});
  weights.add_sum("lstm.bias", "lstm_cell.bias_ih", "lstm_cell.bias_hh", {1, 4 * width});
  weights.add_reshaped("output.weight", "final_conv.weight", {1, width, 1}, {1, width});
  weights.add("output.bias", "final_conv.bias", {1});
  return std::make_shared<const VoiceDetector>(std::move(weights).finish());
}

}  // namespace

OptionalVoiceDetector load_voice_detector(const DownloadObserver& observer) {
  const std::string given = hub::setting({"ASR_VAD"});
  if (given == "none") return {};
  if (!given.empty()) {
    try {
      return {import_silero(given, map_model_file(given))};
    } catch (const Error& error) {
      throw error.at("ASR_VAD");
    }
  }
  const hub::Asset wheel = silero_wheel();
  try {
    return {import_silero(wheel.path().string(), wheel.fetch(observer))};
  } catch (const Error& error) {
    return {nullptr,
            fmt::format("without Silero VAD, Whisper may invent words over music: {}, or set ASR_VAD "
                        "to the wheel of silero-vad 6.3",
                        error.what())};
  }
}

}  // namespace asr
