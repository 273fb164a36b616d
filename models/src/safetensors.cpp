#include "asr/models/safetensors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "asr/core/check.h"
#include "asr/core/limits.h"

namespace asr {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

constexpr const char* metadata_key = "__metadata__";

// Shifting an f16's exponent and mantissa into an f32's fields gives a value that is 2^112 times too small,
// for subnormals too. An infinity becomes NaN.
float from_half(std::uint16_t bits) {
  const float magnitude =
      (bits & 0x7C00U) == 0x7C00U ? std::nanf("") : std::bit_cast<float>((bits & 0x7FFFU) << 13U) * 0x1p112F;
  return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

bool is_list_of_counts(const nlohmann::json& list, double largest) {
  return list.is_array() && std::ranges::all_of(list, [&](const nlohmann::json& number) {
           return number.is_number_unsigned() && number.get<double>() <= largest;
         });
}

}  // namespace

void fail_damaged(const std::string& file_name, std::string_view symptom) {
  throw DamagedFile(fmt::format("{}: is damaged or cut short ({})", file_name, symptom));
}

MappedFile map_model_file(const std::filesystem::path& path) {
  MappedFile file = map_file(path);
  require(!file.bytes().starts_with("version https://git-lfs"),
          "{}: is a Git LFS pointer; fetch the file with git lfs pull", path.string());
  return file;
}

void StoredTensor::require_floats(const std::string& name) const {
  const bool is_16_bit = type == "F16" || type == "BF16";
  require(type == "F32" || type == "F64" || is_16_bit, ErrorKind::unsupported,
          "{}: tensor {} has the type {}; save the model in float32, float16 or bfloat16", file_name, name,
          type);
  const std::size_t wide_bytes = type == "F64" ? sizeof(double) : sizeof(float);
  if (bytes != static_cast<std::size_t>(shape.elements()) * (is_16_bit ? 2 : wide_bytes))
    fail_damaged(file_name, "the size of tensor " + name + " does not match its shape");
}

bool StoredTensor::is_aligned_f32() const {
  return type == "F32" && reinterpret_cast<std::uintptr_t>(data.get()) % alignof(float) == 0;
}

Tensor StoredTensor::view() const {
  if (is_aligned_f32()) return Tensor::borrow(data, shape, DType::f32, Device::cpu());
  if ((type != "F16" && type != "BF16") || reinterpret_cast<std::uintptr_t>(data.get()) % 2 != 0) return {};
  return Tensor::borrow(data, shape, type == "F16" ? DType::f16 : DType::bf16, Device::cpu());
}

void StoredTensor::read(Index first, Index count, float* values) const {
  if (type == "F32") {
    std::memcpy(values, data.get() + (first * sizeof(float)), count * sizeof(float));
    return;
  }
  if (type == "F64") {
    for (Index i = 0; i < count; ++i) {
      double value = 0;
      std::memcpy(&value, data.get() + ((first + i) * sizeof(value)), sizeof(value));
      values[i] = static_cast<float>(value);
    }
    return;
  }
  const bool half = type == "F16";
  for (Index i = 0; i < count; ++i) {
    std::uint16_t bits = 0;
    std::memcpy(&bits, data.get() + ((first + i) * sizeof(bits)), sizeof(bits));
    values[i] = half ? from_half(bits) : BFloat16{bits}.to_float();
  }
}

bool SafetensorsFile::recognizes(const std::filesystem::path& path, std::string_view bytes) {
  return path.extension() == ".safetensors" || bytes.size() <= length_bytes || bytes[length_bytes] == '{' ||
         bytes.substr(length_bytes + 1).starts_with(R"("__metadata__")");
}

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path, MappedFile file)
    : name_(path.string()), file_(std::move(file)) {
  const std::string_view bytes = file_.bytes();
  if (bytes.size() <= length_bytes) fail_damaged(name_, bytes.empty() ? "it is empty" : "it has no header");
  if (bytes[length_bytes] != '{') fail_damaged(name_, "it does not start as a safetensors file does");
  std::uint64_t header_bytes = 0;
  std::memcpy(&header_bytes, bytes.data(), length_bytes);
  if (header_bytes > bytes.size() - length_bytes)
    fail_damaged(name_, "its header runs past the end of the file");
  if (header_bytes > limits::header_bytes)
    fail_damaged(name_,
                 fmt::format("its header is over the limit of {} MiB", limits::header_bytes / limits::mib));
  header_ = bytes.substr(length_bytes, header_bytes);
  table_ = std::make_shared<const nlohmann::json>(nlohmann::json::parse(header_, nullptr, false));
  if (!table_->is_object()) fail_damaged(name_, "its header is not valid JSON");
}

Metadata SafetensorsFile::metadata() const {
  try {
    return table_->contains(metadata_key) ? table_->at(metadata_key).get<Metadata>() : Metadata();
  } catch (const nlohmann::json::exception&) {
    fail_damaged(name_, "its metadata is not an object of strings");
  }
}

StoredTensors SafetensorsFile::tensors() const {
  StoredTensors all;
  for (const auto& [name, entry] : table_->items()) {
    if (name != metadata_key) all[name] = parse_tensor(name, entry);
  }
  return all;
}

StoredTensor SafetensorsFile::parse_tensor(const std::string& name, const nlohmann::json& entry) const {
  const auto check = [&](bool holds, std::string_view fault) {
    if (!holds) fail_damaged(name_, fmt::format("tensor {} {}", name, fault));
  };
  check(entry.contains("dtype") && entry["dtype"].is_string() && entry.contains("shape") &&
            entry.contains("data_offsets"),
        "lacks its type, shape or offsets");
  check(
      is_list_of_counts(entry["shape"], limits::parameters) && is_list_of_counts(entry["data_offsets"], 1e15),
      "needs whole numbers of a possible size for its shape and offsets");
  const auto offsets = entry["data_offsets"].get<std::vector<std::size_t>>();
  check(offsets.size() == 2 && offsets[0] <= offsets[1] && offsets[1] <= file_.size - data_start(),
        "does not lie inside the file");
  try {
    return {.file_name = name_,
            .type = entry["dtype"].get<std::string>(),
            .shape = Shape(entry["shape"].get<std::vector<Index>>()),
            .data = {file_.data, file_.data.get() + data_start() + offsets[0]},
            .bytes = offsets[1] - offsets[0]};
  } catch (const Error& error) {
    throw error.at(name_ + ": tensor " + name);  // Shape limits the number of axes and of elements.
  }
}

}  // namespace asr
