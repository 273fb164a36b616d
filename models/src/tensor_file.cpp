#include "asr/models/tensor_file.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <nlohmann/json.hpp>

#include "asr/core/check.h"
#include "asr/core/memory.h"
#include "asr/core/output_file.h"
#include "asr/core/units.h"
#include "asr/kernels/int8.h"
#include "asr/kernels/widen.h"

namespace asr {
namespace {

// The checksum covers the whole file, and is computed with these zeros in place of its own digits.
constexpr std::string_view blank_checksum = "0000000000000000";
constexpr std::string_view checksum_key = R"("checksum":")";

void require_format(const std::string& name, const Metadata& metadata, std::span<const FileFormat> formats) {
  const auto value = [&](std::string_view key) {
    const auto found = metadata.find(key);
    return found == metadata.end() ? std::string() : found->second;
  };
  const auto named = std::ranges::find(formats, value("format"), &FileFormat::name);
  const FileFormat format = named == formats.end() ? formats.front() : *named;
  require(value("format") == format.name, "{}: is {}, not an {} file", name,
          value("format").starts_with("asr-") ? "an " + value("format") + " file" : "from another program",
          format.name);
  const long version = std::strtol(value("format_version").c_str(), nullptr, 10);
  require(version >= 1 && version <= format.version, ErrorKind::unsupported,
          "{}: has format version {}, and this asr reads up to {}; use a newer asr", name,
          value("format_version"), format.version);
}

void require_checksum(const std::string& name, std::string_view bytes, std::size_t data_start) {
  const std::size_t key = bytes.substr(0, data_start).find(checksum_key);
  const std::size_t digits = key + checksum_key.size();
  const std::size_t end = digits + blank_checksum.size();
  if (key == std::string_view::npos || end > bytes.size() ||
      checksum_of(std::array{bytes.substr(0, digits), blank_checksum, bytes.substr(end)}) !=
          bytes.substr(digits, blank_checksum.size()))
    fail_damaged(name, "its checksum is wrong");
}

// The metadata gives the shape that each int8 tensor stands for.
constexpr std::string_view int8_shapes_key = "int8_shapes";

Shape packed_shape(const Shape& shape) {
  const auto layout = kernels::Int8Layout::of(shape);
  return {layout.panels(), layout.words() + 2, 4 * kernels::Int8Layout::panel_width};
}

std::vector<Index> axes_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

Tensor view_of_int8(const std::string& name, const StoredTensor& stored, const nlohmann::json& shapes) {
  Shape shape;
  try {
    shape = Shape(shapes.at(name).get<std::vector<Index>>());
  } catch (const std::exception&) {
    fail_damaged(stored.file_name, "the shape of tensor " + name + " is missing or impossible");
  }
  if (!kernels::Int8Layout::suits(shape) || stored.shape != packed_shape(shape) ||
      stored.bytes != static_cast<std::size_t>(stored.shape.elements()) ||
      reinterpret_cast<std::uintptr_t>(stored.data.get()) % alignof(float) != 0)
    fail_damaged(stored.file_name, "the size of tensor " + name + " does not match its shape");
  return Tensor::borrow(stored.data, shape, DType::int8, Device::cpu());
}

}  // namespace

std::function<void()> prepare_tensor_file(Context& ctx, const std::filesystem::path& path, FileFormat format,
                                          Metadata metadata, std::span<const Parameter> tensors) {
  const std::map<DType, std::string_view> type_names{
      {DType::f32, "F32"}, {DType::bf16, "BF16"}, {DType::int8, "I8"}};
  // The format allows no gaps. In this order, every tensor is aligned as its kernels prefer.
  std::vector<Parameter> kept(tensors.begin(), tensors.end());
  std::ranges::stable_sort(kept, {}, [](const Parameter& each) {
    return std::pair(each.value.dtype() != DType::int8, each.value.dtype() != DType::f32);
  });
  nlohmann::json table;
  nlohmann::json int8_shapes;
  std::vector<std::string_view> parts(1);
  const auto downloads = std::make_shared<std::vector<std::vector<float>>>();
  std::size_t offset = 0;
  bool is_all_f32 = true;
  for (const auto& [name, tensor] : kept) {
    const bool is_int8 = tensor.dtype() == DType::int8;
    const Shape shape = is_int8 ? packed_shape(tensor.shape()) : tensor.shape();
    const std::size_t bytes = shape.elements() * size_of(tensor.dtype());
    const void* host =
        tensor.device() == Device::cpu() ? tensor.raw() : downloads->emplace_back(tensor.to_host(ctx)).data();
    parts.emplace_back(static_cast<const char*>(host), bytes);
    table[name] = {{"dtype", type_names.at(tensor.dtype())},
                   {"shape", axes_of(shape)},
                   {"data_offsets", {offset, offset + bytes}}};
    if (is_int8) int8_shapes[name] = axes_of(tensor.shape());
    is_all_f32 = is_all_f32 && tensor.dtype() == DType::f32;
    offset += bytes;
  }
  metadata["format"] = format.name;
  metadata["format_version"] = std::to_string(is_all_f32 ? 1 : format.version);
  metadata["checksum"] = blank_checksum;
  if (!int8_shapes.empty()) metadata[std::string(int8_shapes_key)] = int8_shapes.dump();
  table["__metadata__"] = metadata;

  constexpr std::size_t length_bytes = SafetensorsFile::length_bytes;
  std::string head = std::string(length_bytes, '\0') + table.dump();
  head.resize(round_up(head.size(), Memory::alignment), ' ');
  const std::uint64_t header_bytes = head.size() - length_bytes;
  std::memcpy(head.data(), &header_bytes, length_bytes);
  return [path, head, parts, downloads, kept]() mutable {
    parts[0] = head;
    checksum_of(parts).copy(&head[head.find(checksum_key) + checksum_key.size()], blank_checksum.size());
    replace_file(path, parts);
  };
}

TensorFile::TensorFile(std::filesystem::path path, const MappedFile& contents,
                       std::span<const FileFormat> formats)
    : path_(std::move(path)) {
  const std::string name = path_.string();
  const SafetensorsFile file(path_, contents);
  metadata_ = file.metadata();
  // Corruption can make one of asr's files look foreign or newer. So the checksum is verified before the
  // format, for any file that shows a sign of being asr's.
  const auto mentions = [&](std::string_view text) {
    return file.header().find(text) != std::string_view::npos;
  };
  if (metadata_["format"].starts_with("asr-") || mentions(R"("format":"asr-)") ||
      mentions(R"("text_normalization":)"))
    require_checksum(name, contents.bytes(), file.data_start());
  require_format(name, metadata_, formats);
  const bool is_all_f32 = metadata("format_version") == "1";
  const auto int8_shapes =
      nlohmann::json::parse(has_metadata(int8_shapes_key) ? metadata(int8_shapes_key) : "{}", nullptr, false);
  for (const auto& [key, tensor] : file.tensors()) {
    if (!is_all_f32 && tensor.type == "I8") {
      tensors_[key] = view_of_int8(key, tensor, int8_shapes);
      continue;
    }
    require(tensor.is_aligned_f32() || (!is_all_f32 && tensor.view().dtype() == DType::bf16),
            "{}: tensor {} has the wrong type or alignment, so asr did not write this file", name, key);
    tensor.require_floats(key);
    tensors_[key] = tensor.view();
  }
}

bool TensorFile::has_int8() const {
  return std::ranges::any_of(tensors_, [](const auto& each) { return each.second.dtype() == DType::int8; });
}

const std::string& TensorFile::metadata(std::string_view key) const {
  const auto found = metadata_.find(key);
  require(found != metadata_.end(), "{}: its metadata has no {}", path_.string(), key);
  return found->second;
}

Tensor TensorFile::find(const std::string& name) const {
  const auto found = tensors_.find(name);
  return found == tensors_.end() ? Tensor() : kernels::widened(found->second);
}

Tensor TensorFile::tensor(const std::string& name, const Shape& shape) const {
  return kernels::widened(as_stored(name, shape));
}

const Tensor& TensorFile::as_stored(const std::string& name, const Shape& shape) const {
  const auto found = tensors_.find(name);
  require(found != tensors_.end() && found->second.shape() == shape, "{}: has no tensor {} of shape {}",
          path_.string(), name, shape);
  return found->second;
}

}  // namespace asr
