#include "pipeline/grouped_encoding.h"

#include <algorithm>

namespace asr {
namespace {

Sequence run_layers(Context& ctx, const Network& network, std::size_t begin, std::size_t end, Sequence x) {
  for (std::size_t i = begin; i < end; ++i) x = network.layer(i).forward(ctx, x, {});
  return x;
}

}  // namespace

std::size_t grouped_layers(const Context& ctx, const Model& model) {
  if (ctx.device() != Device::cpu()) return 0;
  const LayerConfigs& layers = model.architecture().layers;
  if (model.architecture().window_seconds()) return layers.size();
  return std::ranges::find_if(layers, [](const auto& layer) { return layer->type() != "conv2d"; }) -
         layers.begin();
}

Sequence encode_in_groups(Context& ctx, const Model& model, const Sequence& features, double group_values) {
  const double utterance_values = model.architecture().widest_output() * static_cast<double>(features.time());
  const Index group = std::max<Index>(1, static_cast<Index>(group_values / std::max(utterance_values, 1.0)));
  const std::size_t grouped = grouped_layers(ctx, model);
  if (grouped == 0 || group >= features.batch()) return model.encode(ctx, features);

  Tensor joined;
  std::vector<std::int32_t> lengths;
  for (Index begin = 0; begin < features.batch(); begin += group) {
    const Index end = std::min(begin + group, features.batch());
    const auto first = features.lengths.host().begin();
    const Sequence part = run_layers(
        ctx, model.encoder(), 0, grouped,
        {features.values.slice(begin, end), Lengths(ctx, std::vector(first + begin, first + end))});
    if (begin == 0) joined = Tensor::empty(ctx, {features.batch(), part.time(), part.width()});
    joined.slice(begin, end).copy_from(ctx, part.values);
    lengths.insert(lengths.end(), part.lengths.host().begin(), part.lengths.host().end());
  }
  return run_layers(ctx, model.encoder(), grouped, model.encoder().size(),
                    {std::move(joined), Lengths(ctx, lengths)});
}

}  // namespace asr
