#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace asr {

/// Where tensors live and kernels run.
struct Device {
  enum class Kind : std::uint8_t { cpu, cuda };

  Kind kind = Kind::cpu;
  int index = 0;

  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = 0) { return {Kind::cuda, index}; }

  bool operator==(const Device&) const = default;
};

/// "cpu" or "cuda:0".
std::string to_string(Device device);
/// The same names, and "cuda" for the first GPU; nothing for any other text.
std::optional<Device> parse_device(std::string_view name);

}  // namespace asr
