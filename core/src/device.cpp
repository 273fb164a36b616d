#include "asr/core/device.h"

#include <charconv>

#include "asr/core/gpus.h"

namespace asr {

std::string to_string(Device device) {
  return device.kind == Device::Kind::cpu ? "cpu" : "cuda:" + std::to_string(device.index);
}

std::optional<Device> parse_device(std::string_view name) {
  if (name == "cpu") return Device::cpu();
  if (name == "cuda") return Device::cuda();
  constexpr std::string_view prefix = "cuda:";
  if (!name.starts_with(prefix)) return std::nullopt;
  int index = -1;
  const char* const end = name.data() + name.size();
  const bool whole = std::from_chars(name.data() + prefix.size(), end, index).ptr == end;
  return whole && index >= 0 ? std::optional(Device::cuda(index)) : std::nullopt;
}

std::string format_cuda_version(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

}  // namespace asr
