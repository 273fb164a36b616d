#include "layer_types.h"

#include <fmt/ranges.h>

#include <array>

#include "asr/core/limits.h"
#include "asr/models/layers/conformer.h"
#include "asr/models/layers/conv.h"
#include "asr/models/layers/identity.h"
#include "asr/models/layers/linear.h"
#include "asr/models/layers/lstm.h"
#include "asr/models/layers/mask.h"
#include "asr/models/layers/positions.h"
#include "asr/models/layers/stack.h"
#include "asr/models/layers/transformer.h"

namespace asr {
namespace {

template <class Config, auto... Arguments>
std::shared_ptr<LayerConfig> default_layer() {
  return std::make_shared<Config>(Arguments...);
}

// One row for each value of a layer's `type` key.
constexpr std::array layer_types{
    &default_layer<ConvConfig, 1>,      //
    &default_layer<ConvConfig, 2>,      //
    &default_layer<LstmConfig>,         //
    &default_layer<LinearConfig>,       //
    &default_layer<StackConfig>,        //
    &default_layer<IdentityConfig>,     //
    &default_layer<MaskConfig>,         //
    &default_layer<PositionsConfig>,    //
    &default_layer<TransformerConfig>,  //
    &default_layer<ConformerConfig>,
};

std::shared_ptr<LayerConfig> layer_of_type(SettingsReader& table) {
  std::string type;
  table.require_key("type");
  table.field("type", type);
  std::vector<std::string> known;
  for (const auto make : layer_types) {
    std::shared_ptr<LayerConfig> layer = make();
    if (layer->type() == type) return layer;
    known.emplace_back(layer->type());
  }
  table.reject("type", fmt::format("type cannot be \"{}\"; use {}", type, fmt::join(known, ", ")));
}

}  // namespace

FrameShape read_layers(std::span<SettingsReader> tables, FrameShape input, LayerConfigs& layers,
                       FunctionRef<void(const SettingsReader& table, const LayerConfig& layer)> check) {
  double weights = 0;
  for (SettingsReader& table : tables) {
    const std::shared_ptr<LayerConfig> layer = layer_of_type(table);
    layer->read(table);
    int repeat = 1;
    table.field("repeat", repeat, {1, 256});
    table.finish();
    for (; repeat > 0; --repeat) {
      layer->validate(table, input);
      weights += layer->cost(input).weights;
      layers.push_back(layer);
      if (layers.size() > limits::layers || weights > limits::parameters) {
        table.reject("type",
                     fmt::format("this passes the limit of {} layers and {} billion parameters; use fewer "
                                 "or smaller layers",
                                 limits::layers, limits::parameters / 1e9));
      }
      input = layer->output(input);
      check(table, *layer);
    }
  }
  return input;
}

void write_layers(SettingsWriter& writer, std::string_view heading, const LayerConfigs& layers) {
  for (const auto& layer : layers) {
    writer.heading(heading);
    writer.field("type", std::string(layer->type()));
    layer->write(writer);
  }
}

}  // namespace asr
