#include "asr/models/lora.h"

#include <charconv>
#include <cmath>

#include "asr/core/check.h"
#include "asr/kernels/int8.h"
#include "asr/kernels/linear.h"
#include "asr/models/block.h"

namespace asr {
namespace {

// weight += scale * up * down, which is how a linear layer with the weight `down` passes on a gradient.
void add_low_rank_product(Context& host, float scale, const Tensor& up, const Tensor& down,
                          const Tensor& weight) {
  std::vector<float> scaled = up.to_host(host);
  for (float& value : scaled) value *= scale;
  const auto rows = static_cast<std::int32_t>(weight.dim(0));
  launch(host, kernels::LinearBackward{.shape = {{1, rows, &rows, &rows}, down.dim(1), down.dim(0)},
                                       .weight = {down},
                                       .dy = scaled.data(),
                                       .dx = kernels::OutputView::adding_to(weight.data())});
}

}  // namespace

bool is_in_block(const Architecture& architecture, std::string_view parameter) {
  const std::size_t dot = parameter.find('.');
  std::size_t index = 0;
  if (dot == std::string_view::npos ||
      std::from_chars(parameter.data() + dot + 1, parameter.data() + parameter.size(), index).ec !=
          std::errc())
    return false;
  return parameter.starts_with("decoder.") ||
         (parameter.starts_with("layers.") && index < architecture.layers.size() &&
          architecture.layers[index]->as<BlockConfig>() != nullptr);
}

std::string checksum_of_blocks(const StoredModel& model) {
  std::vector<std::string_view> parts;
  for (const auto& [name, tensor] : model.file.tensors()) {
    if (tensor.shape().rank() != 2 || !is_in_block(model.description.architecture, name)) continue;
    parts.emplace_back(
        static_cast<const char*>(tensor.raw()),
        tensor.dtype() == DType::int8 ? kernels::Int8Layout::of(tensor.shape()).bytes() : tensor.bytes());
  }
  return checksum_of(parts);
}

StoredModel merge_lora(const StoredModel& base, const TensorFile& adapters) {
  require(checksum_of_blocks(base) == adapters.metadata(lora_keys::base_checksum),
          "{}: its adapters were trained on other weights than {} has now; put the original model back there",
          adapters.path().string(), base.file.path().string());
  const std::string& written = adapters.metadata(lora_keys::scale);
  float scale = 0;
  std::from_chars(written.data(), written.data() + written.size(), scale);
  require(scale > 0 && std::isfinite(scale),
          "{}: its {} is no positive number, so asr did not write this file", adapters.path().string(),
          lora_keys::scale);
  Context host(Device::cpu(), {.precision = Precision::f32});
  std::map<std::string, Tensor> tensors;
  for (const auto& [name, tensor] : base.file.tensors()) tensors[name] = base.file.find(name);
  for (const auto& [name, tensor] : adapters.tensors()) {
    if (name.ends_with(WeightAccess::lora_up) || name.find('/') != std::string::npos) continue;
    if (!name.ends_with(WeightAccess::lora_down)) {
      tensors[name] = tensor;
      continue;
    }
    const std::string target = name.substr(0, name.size() - WeightAccess::lora_down.size());
    const Tensor& weight = tensors[target];
    require(
        weight.defined() && weight.shape().rank() == 2 && tensor.shape().rank() == 2 && tensor.elements() > 0,
        "{}: the adapter {} fits no matrix of its model, so asr did not write this file",
        adapters.path().string(), name);
    add_low_rank_product(
        host, scale,
        adapters.tensor(target + std::string(WeightAccess::lora_up), {weight.dim(0), tensor.dim(0)}),
        adapters.tensor(name, {tensor.dim(0), weight.dim(1)}), weight);
  }
  ModelDescription description = ModelDescription::stored_in(adapters);
  Metadata metadata = description.to_metadata();
  for (const char* key : {"format", "format_version", "checksum"}) metadata[key] = adapters.metadata(key);
  return {{adapters.path(), std::move(metadata), std::move(tensors)}, std::move(description)};
}

}  // namespace asr
