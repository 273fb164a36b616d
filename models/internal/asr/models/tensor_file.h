#pragma once

// Checksummed safetensors files of f32 tensors. docs/formats.md has the layout.

#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "asr/core/checksum.h"
#include "asr/core/error.h"
#include "asr/core/mapped_file.h"
#include "asr/layers/parameters.h"

namespace asr {

using Metadata = std::map<std::string, std::string, std::less<>>;

struct FileFormat {
  std::string_view name;
  int version;  ///< The one that is written, and the newest that can be read.
};

/// Downloads any tensors that are on a GPU, and returns what writes the file, on any thread. Tensors on the
/// host are not copied, so they must not change until then.
std::function<void()> prepare_tensor_file(Context& ctx, const std::filesystem::path& path, FileFormat format,
                                          Metadata metadata, std::span<const Parameter> tensors);

inline void write_tensor_file(Context& ctx, const std::filesystem::path& path, FileFormat format,
                              Metadata metadata, std::span<const Parameter> tensors) {
  prepare_tensor_file(ctx, path, format, std::move(metadata), tensors)();
}

/// Not the bytes that were written.
class DamagedFile : public Error {
 public:
  explicit DamagedFile(const std::string& fault) : Error(fault + "; copy it again") {}
};

/// `sign` goes in brackets.
[[noreturn]] void fail_damaged(const std::string& name, std::string_view sign);
/// Throws if Git LFS has left only its pointer there.
MappedFile map_model_file(const std::filesystem::path& path);

/// A mapped file, whose format, checksum and offsets have been checked; or what an importer has made of one.
class TensorFile {
 public:
  TensorFile(std::filesystem::path path, FileFormat format) : TensorFile(std::move(path), {&format, 1}) {}
  /// Of any of these; an error names the first.
  TensorFile(std::filesystem::path path, std::span<const FileFormat> formats);
  TensorFile(std::filesystem::path path, Metadata metadata, std::map<std::string, Tensor> tensors)
      : path_(std::move(path)), metadata_(std::move(metadata)), tensors_(std::move(tensors)) {}

  const std::filesystem::path& path() const { return path_; }
  bool has_metadata(std::string_view key) const { return metadata_.contains(key); }
  /// Undefined if it is absent.
  Tensor find(const std::string& name) const;
  /// Both throw if the file lacks it. A tensor is on the host, and keeps the mapping alive.
  const std::string& metadata(std::string_view key) const;
  const Tensor& tensor(const std::string& name, const Shape& shape) const;

 private:
  std::filesystem::path path_;
  Metadata metadata_;
  std::map<std::string, Tensor> tensors_;
};

}  // namespace asr
