#pragma once

// Checksummed safetensors files of f32 tensors. docs/formats.md has the layout.

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "asr/core/error.h"
#include "asr/layers/parameters.h"

namespace asr {

using Metadata = std::map<std::string, std::string, std::less<>>;

struct FileFormat {
  std::string_view name;
  int version;  ///< The one that is written, and the newest that can be read.
};

void write_tensor_file(Context& ctx, const std::filesystem::path& path, FileFormat format, Metadata metadata,
                       std::span<const Parameter> tensors);

/// Not the bytes that were written.
class DamagedFile : public Error {
 public:
  explicit DamagedFile(const std::string& fault) : Error(fault + "; copy it again") {}
};

/// A mapped file, whose format, checksum and offsets have been checked.
class TensorFile {
 public:
  TensorFile(std::filesystem::path path, FileFormat format);

  const std::filesystem::path& path() const { return path_; }
  bool has_metadata(std::string_view key) const { return metadata_.contains(key); }
  /// Both throw if the file lacks it. A tensor is on the host, and keeps the mapping alive.
  const std::string& metadata(std::string_view key) const;
  const Tensor& tensor(const std::string& name, const Shape& shape) const;

 private:
  std::filesystem::path path_;
  Metadata metadata_;
  std::map<std::string, Tensor> tensors_;
};

/// XXH3's 64 bits, as 16 hexadecimal digits.
std::string checksum_of(std::span<const std::string_view> parts);

}  // namespace asr
