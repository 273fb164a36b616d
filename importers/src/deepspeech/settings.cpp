#include "asr/importers/deepspeech.h"

namespace asr::deepspeech {

Architecture Settings::architecture(const std::string& origin) const {
  Architecture network = Architecture::find("deepspeech");
  network.features.sample_rate = sample_rate;
  network.features.window_ms = window_ms;
  network.features.hop_ms = step_ms;
  std::size_t dense = 0;
  for (LayerSpec& layer : network.layers) {
    layer.size = hidden;
    if (layer.type == LayerSpec::Type::lstm) continue;
    layer.norm = layer_norm;
    layer.ceiling = relu_clip;
    layer.dropout = dropout.at(dense++);
  }
  return Architecture::parse(network.to_toml(), origin + ", as an architecture");  // which checks each range
}

std::optional<Settings> Settings::of(const Architecture& architecture) {
  const std::vector<LayerSpec>& layers = architecture.layers;
  if (layers.size() != 5) return std::nullopt;
  const Settings settings{layers[0].size,
                          layers[0].norm,
                          layers[0].ceiling,
                          architecture.features.sample_rate,
                          architecture.features.window_ms,
                          architecture.features.hop_ms,
                          {layers[0].dropout, layers[1].dropout, layers[2].dropout, layers[4].dropout}};
  if (settings.architecture("the model").to_toml() != architecture.to_toml()) return std::nullopt;
  return settings;
}

}  // namespace asr::deepspeech
