#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace asr {

/// Identifies the CPU or one GPU, on which tensors are stored and kernels run.
struct Device {
  enum class Kind : std::uint8_t { cpu, cuda };

  Kind kind = Kind::cpu;
  int index = 0;

  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = 0) { return {Kind::cuda, index}; }

  bool operator==(const Device&) const = default;
};

/// Returns a device's name, such as "cpu" or "cuda:0".
std::string to_string(Device device);
/// Parses "cpu", "cuda:N", or "cuda" for the first GPU. Returns nullopt for any other text.
std::optional<Device> parse_device(std::string_view name);

}  // namespace asr
