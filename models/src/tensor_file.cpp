#include "asr/models/tensor_file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "asr/core/check.h"
#include "asr/core/limits.h"
#include "asr/core/mapped_file.h"
#include "asr/core/memory.h"
#include "asr/core/output_file.h"
#include "asr/core/units.h"

namespace asr {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

using Json = nlohmann::json;

constexpr std::size_t prefix_bytes = sizeof(std::uint64_t);
// The checksum covers the whole file, with these in place of its own digits.
constexpr std::string_view blank_checksum = "0000000000000000";
constexpr std::string_view checksum_key = R"("checksum":")";

struct Sections {
  std::string_view header;
  std::size_t data_start;
};

Sections split(const std::string& name, std::string_view bytes) {
  if (bytes.size() <= prefix_bytes) fail_damaged(name, bytes.empty() ? "it is empty" : "it has no header");
  if (bytes[prefix_bytes] != '{') {
    if (bytes.substr(prefix_bytes + 1).starts_with(R"("__metadata__")") || name.ends_with(".safetensors"))
      fail_damaged(name, "it does not start as a safetensors file does");
    fail("{}: is not a safetensors file; give one that asr train wrote, or a DeepSpeech checkpoint or export",
         name);
  }
  std::uint64_t header_bytes = 0;
  std::memcpy(&header_bytes, bytes.data(), prefix_bytes);
  if (header_bytes > bytes.size() - prefix_bytes) fail_damaged(name, "its header runs past its end");
  require(header_bytes <= limits::header_bytes,
          "{}: its header is over the limit of {} MiB; it is damaged, or not from asr", name,
          limits::header_bytes / limits::mib);
  return {bytes.substr(prefix_bytes, header_bytes), prefix_bytes + header_bytes};
}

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
  require(version >= 1 && version <= format.version,
          "{}: has format version {}, and this asr reads up to {}; use a newer asr", name,
          value("format_version"), format.version);
}

void require_checksum(const std::string& name, std::string_view bytes, const Sections& sections) {
  const std::size_t key = bytes.substr(0, sections.data_start).find(checksum_key);
  const std::size_t digits = key + checksum_key.size();
  const std::size_t end = digits + blank_checksum.size();
  if (key == std::string_view::npos || end > bytes.size() ||
      checksum_of(std::array{bytes.substr(0, digits), blank_checksum, bytes.substr(end)}) !=
          bytes.substr(digits, blank_checksum.size()))
    fail_damaged(name, "its checksum is wrong");
}

Tensor map_tensor(const std::string& name, const MappedFile& file, std::size_t data_start,
                  const Json& entry) {
  const auto is_count = [](const Json& number) { return number.is_number_unsigned(); };
  for (const char* key : {"shape", "data_offsets"}) {
    require(std::all_of(entry.at(key).begin(), entry.at(key).end(), is_count),
            "{}: a tensor's {} must be whole numbers; the file was not written by asr", name, key);
  }
  const Shape shape(entry.at("shape").get<std::vector<Index>>());
  const auto [begin, end] = entry.at("data_offsets").get<std::array<std::size_t, 2>>();
  require(entry.at("dtype") == "F32" && begin <= end && end <= file.size - data_start &&
              end - begin == shape.elements() * sizeof(float) && (data_start + begin) % sizeof(float) == 0,
          "{}: a tensor's type or offsets are wrong; the file was not written by asr", name);
  return Tensor::borrow({file.data, file.data.get() + data_start + begin}, shape, DType::f32, Device::cpu());
}

}  // namespace

void fail_damaged(const std::string& name, std::string_view sign) {
  throw DamagedFile(fmt::format("{}: is damaged or cut short ({})", name, sign));
}

MappedFile map_model_file(const std::filesystem::path& path) {
  MappedFile file = map_file(path);
  require(!file.bytes().starts_with("version https://git-lfs"),
          "{}: is a Git LFS pointer; fetch the file with git lfs pull", path.string());
  return file;
}

std::function<void()> prepare_tensor_file(Context& ctx, const std::filesystem::path& path, FileFormat format,
                                          Metadata metadata, std::span<const Parameter> tensors) {
  metadata["format"] = format.name;
  metadata["format_version"] = std::to_string(format.version);
  metadata["checksum"] = blank_checksum;
  Json table{{"__metadata__", metadata}};
  std::vector<std::string_view> parts(1);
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

  std::string head = std::string(prefix_bytes, '\0') + table.dump();
  head.resize(round_up(head.size(), Memory::alignment), ' ');
  const std::uint64_t header_bytes = head.size() - prefix_bytes;
  std::memcpy(head.data(), &header_bytes, prefix_bytes);
  return [path, head, parts, downloads]() mutable {
    parts[0] = head;
    checksum_of(parts).copy(&head[head.find(checksum_key) + checksum_key.size()], blank_checksum.size());
    replace_file(path, parts);
  };
}

TensorFile::TensorFile(std::filesystem::path path, std::span<const FileFormat> formats)
    : path_(std::move(path)) {
  const std::string name = path_.string();
  const MappedFile file = map_model_file(path_);
  const std::string_view bytes = file.bytes();
  const Sections sections = split(name, bytes);
  try {
    Json table = Json::parse(sections.header);
    if (table.contains("__metadata__")) table["__metadata__"].get_to(metadata_);
    table.erase("__metadata__");
    // Damage can make a file of ours look foreign or newer, so the checksum goes first wherever it is due.
    const auto mentions = [&](std::string_view text) {
      return sections.header.find(text) != std::string_view::npos;
    };
    if (metadata_["format"].starts_with("asr-") || mentions(R"("format":"asr-)") ||
        mentions(R"("text_normalization":)"))
      require_checksum(name, bytes, sections);
    require_format(name, metadata_, formats);
    for (const auto& [key, entry] : table.items())
      tensors_[key] = map_tensor(name, file, sections.data_start, entry);
  } catch (const Json::exception&) {
    fail_damaged(name, "its header cannot be read");
  }
}

const std::string& TensorFile::metadata(std::string_view key) const {
  const auto found = metadata_.find(key);
  require(found != metadata_.end(), "{}: its metadata has no {}", path_.string(), key);
  return found->second;
}

Tensor TensorFile::find(const std::string& name) const {
  const auto found = tensors_.find(name);
  return found == tensors_.end() ? Tensor() : found->second;
}

const Tensor& TensorFile::tensor(const std::string& name, const Shape& shape) const {
  const auto found = tensors_.find(name);
  require(found != tensors_.end() && found->second.shape() == shape, "{}: has no tensor {} of shape {}",
          path_.string(), name, shape);
  return found->second;
}

}  // namespace asr
