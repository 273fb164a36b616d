#include "asr/importers/deepspeech.h"

#include "asr/models/layers/conv.h"
#include "asr/models/layers/linear.h"
#include "asr/models/layers/lstm.h"

namespace asr::deepspeech {

Architecture Settings::architecture(const std::string& origin) const {
  Architecture network = Architecture::find("deepspeech");
  network.features.sample_rate = sample_rate;
  network.features.window_ms = window_ms;
  network.features.hop_ms = step_ms;
  std::size_t dense = 0;
  const auto set_dense = [&](EpilogueConfig& epilogue) {
    epilogue.norm = layer_norm;
    epilogue.ceiling = relu_clip;
    epilogue.dropout = dropout.at(dense++);
  };
  for (auto& layer : network.layers) {
    if (auto* conv = edit_layer<ConvConfig>(layer)) {
      conv->channels = hidden;
      set_dense(conv->epilogue);
    } else if (auto* linear = edit_layer<LinearConfig>(layer)) {
      linear->outputs = hidden;
      set_dense(linear->epilogue);
    } else {
      edit_layer<LstmConfig>(layer)->hidden = hidden;
    }
  }
  // Writing and parsing the architecture checks the range of every setting.
  return Architecture::parse(network.to_toml(), origin + ", as an architecture");
}

std::optional<Settings> Settings::of(const Architecture& architecture) {
  const LayerConfigs& layers = architecture.layers;
  if (layers.size() != 5) return std::nullopt;
  const auto* first = layers[0]->as<ConvConfig>();
  const auto* second = layers[1]->as<LinearConfig>();
  const auto* third = layers[2]->as<LinearConfig>();
  const auto* fifth = layers[4]->as<LinearConfig>();
  if (first == nullptr || second == nullptr || third == nullptr || fifth == nullptr) return std::nullopt;
  const Settings settings{
      first->channels,
      first->epilogue.norm,
      first->epilogue.ceiling,
      architecture.features.sample_rate,
      architecture.features.window_ms,
      architecture.features.hop_ms,
      {first->epilogue.dropout, second->epilogue.dropout, third->epilogue.dropout, fifth->epilogue.dropout}};
  if (settings.architecture("the model").to_toml() != architecture.to_toml()) return std::nullopt;
  return settings;
}

}  // namespace asr::deepspeech
