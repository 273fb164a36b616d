#include "asr/models/tensor_file.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <nlohmann/json.hpp>

#include "asr/core/check.h"
#include "asr/core/memory.h"
#include "asr/core/output_file.h"
#include "asr/core/units.h"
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

}  // namespace

std::function<void()> prepare_tensor_file(Context& ctx, const std::filesystem::path& path, FileFormat format,
                                          Metadata metadata, std::span<const Parameter> tensors) {
  metadata["format"] = format.name;
  metadata["format_version"] = std::to_string(format.version);
  metadata["checksum"] = blank_checksum;
  nlohmann::json table{{"__metadata__", metadata}};
  std::vector<std::string_view> parts(1);
  const std::vector<Parameter> kept(tensors.begin(), tensors.end());
  const auto downloads = std::make_shared<std::vector<std::vector<float>>>();
  std::size_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    const float* host = tensor.device() == Device::cpu()
                            ? tensor.data()
                            : downloads->emplace_back(tensor.to_host(ctx)).data();
    parts.emplace_back(reinterpret_cast<const char*>(host), tensor.bytes());
    table[name] = {{"dtype", "F32"},
                   {"shape", std::vector(tensor.shape().begin(), tensor.shape().end())},
                   {"data_offsets", {offset, offset + tensor.bytes()}}};
    offset += tensor.bytes();
  }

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
  for (const auto& [key, tensor] : file.tensors()) {
    require(tensor.is_aligned_f32(), "{}: tensor {} is not aligned f32, so asr did not write this file", name,
            key);
    tensor.require_floats(key);
    tensors_[key] = tensor.view();
  }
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
