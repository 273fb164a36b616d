#include "asr/models/encoder_stream.h"

#include <fmt/format.h>

#include <algorithm>

namespace asr {

std::optional<std::string> obstacle_to_streaming(const Architecture& architecture) {
  for (std::size_t i = 0; i < architecture.layers.size(); ++i) {
    const LayerSpec& layer = architecture.layers[i];
    if (layer.bidirectional) return fmt::format("layers.{} is a bidirectional LSTM", i);
    if (layer.is_block()) return fmt::format("layers.{} attends to the whole utterance", i);
    if (layer.norm && layer.norm_groups > 0)
      return fmt::format("layers.{} normalises over the whole utterance", i);
  }
  if (architecture.features.normalization == Normalization::utterance)
    return "its features are normalised over the whole utterance";
  return std::nullopt;
}

EncoderStream::EncoderStream(const Model& model) : network_(&model.encoder()) {
  const Architecture& architecture = model.description().architecture;
  FrameShape shape = architecture.input();
  for (const LayerSpec& layer : architecture.layers) {
    const Window stacked{layer.stride, layer.stride, 0, layer.stride - 1};
    stages_.push_back({.window = layer.type == LayerSpec::Type::stack ? stacked : layer.convolution().time,
                       .width = shape.width()});
    shape = shape.after(layer);
  }
}

std::vector<float> EncoderStream::feed(Context& ctx, std::vector<float> frames, bool is_last) {
  for (std::size_t layer = 0; layer < stages_.size(); ++layer) {
    std::vector<float>& inputs = stages_[layer].inputs;
    inputs.insert(inputs.end(), frames.begin(), frames.end());
    frames = advance(ctx, layer, is_last);
  }
  return frames;
}

// The layer runs as it always does, padding both ends of what it is given. Outputs that saw padding where the
// utterance has frames are thrown away.
std::vector<float> EncoderStream::advance(Context& ctx, std::size_t layer, bool is_last) {
  Stage& stage = stages_[layer];
  const auto [kernel, stride, pad_before, pad_after] = stage.window;
  const Index inputs = stage.first_input + (std::ssize(stage.inputs) / stage.width);
  const Index ready = Window{kernel, stride, pad_before, is_last ? pad_after : 0}.output_length(inputs);
  if (ready <= stage.outputs) return {};

  const auto on_device = [&](const std::vector<float>& row) {
    return row.empty() ? Tensor() : Tensor::from_host(ctx, {1, 1, std::ssize(row)}, row);
  };
  LstmState state{on_device(stage.hidden), on_device(stage.cell)};
  const Sequence y =
      network_->forward_layer(ctx, layer, Sequence::from_host(ctx, {&stage.inputs, 1}, stage.width), state);
  if (state.hidden.defined()) {
    stage.hidden = state.hidden.to_host(ctx);
    stage.cell = state.cell.to_host(ctx);
  }
  const Index first_output = stage.first_input / stride;
  const Tensor fresh =
      y.values.reshape({y.time(), y.width()}).slice(stage.outputs - first_output, ready - first_output);

  const Index needed = std::clamp((ready * stride) - pad_before, Index{0}, inputs) / stride * stride;
  stage.inputs.erase(stage.inputs.begin(),
                     stage.inputs.begin() + ((needed - stage.first_input) * stage.width));
  stage.first_input = needed;
  stage.outputs = ready;
  return fresh.to_host(ctx);
}

}  // namespace asr
