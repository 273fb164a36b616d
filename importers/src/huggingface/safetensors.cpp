#include "huggingface/safetensors.h"

#include <cmath>
#include <cstring>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/limits.h"
#include "asr/core/mapped_file.h"
#include "asr/models/tensor_file.h"
#include "huggingface/json.h"

namespace asr::huggingface {
namespace {

// Moved into a float's fields, a half's exponent is 112 too small. That holds for subnormals too.
float from_half(std::uint16_t bits) {
  const float magnitude =
      (bits & 0x7C00U) == 0x7C00U ? std::nanf("") : std::bit_cast<float>((bits & 0x7FFFU) << 13U) * 0x1p112F;
  return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

}  // namespace

void StoredTensor::require_floats(const std::string& name) const {
  require(type == "F32" || type == "F16" || type == "BF16",
          "{}: {} is of type {}; save the model in float32, float16 or bfloat16", file_name, name, type);
  if (bytes != static_cast<std::size_t>(shape.elements()) * (type == "F32" ? 4 : 2))
    fail_damaged(file_name, name + " does not fill its shape");
}

bool StoredTensor::is_aligned_f32() const {
  return type == "F32" && reinterpret_cast<std::uintptr_t>(data.get()) % alignof(float) == 0;
}

void StoredTensor::read(Index first, Index count, float* values) const {
  if (type == "F32") {
    std::memcpy(values, data.get() + (first * sizeof(float)), count * sizeof(float));
    return;
  }
  const bool half = type == "F16";
  for (Index i = 0; i < count; ++i) {
    std::uint16_t bits = 0;
    std::memcpy(&bits, data.get() + ((first + i) * sizeof(bits)), sizeof(bits));
    values[i] = half ? from_half(bits) : BFloat16{bits}.to_float();
  }
}

void add_safetensors(const std::filesystem::path& path, StoredTensors& tensors) {
  const std::string name = path.string();
  const MappedFile file = map_model_file(path);
  std::uint64_t header_bytes = 0;
  if (file.size <= sizeof(header_bytes)) fail_damaged(name, "it has no header");
  std::memcpy(&header_bytes, file.data.get(), sizeof(header_bytes));
  if (header_bytes > std::min(file.size - sizeof(header_bytes), limits::header_bytes))
    fail_damaged(name, "it does not start as a safetensors file does");
  const std::size_t start = sizeof(header_bytes) + header_bytes;

  for (const JsonValue& entry :
       JsonValue::parse(file.bytes().substr(sizeof(header_bytes), header_bytes), name).items()) {
    if (entry.key() == "__metadata__") continue;
    const std::vector<Index> offsets = entry["data_offsets"].wholes({0, 1e15});
    if (offsets.size() != 2 || offsets[0] > offsets[1] || std::cmp_greater(offsets[1], file.size - start))
      fail_damaged(name, entry.key() + " runs past its end");
    tensors[entry.key()] = {name,
                            entry["dtype"].text(),
                            Shape(entry["shape"].wholes({0, limits::parameters})),
                            {file.data, file.data.get() + start + offsets[0]},
                            static_cast<std::size_t>(offsets[1] - offsets[0])};
  }
}

}  // namespace asr::huggingface
