#pragma once

// asr's model and checkpoint files: safetensors files with a format version and a checksum.
// docs/formats.md describes them.

#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "asr/core/checksum.h"
#include "asr/layers/parameters.h"
#include "asr/models/safetensors.h"

namespace asr {

struct FileFormat {
  std::string_view name;
  int version;  ///< The newest version that can be read. A file that has only f32 tensors gets version 1.
};

/// Copies any GPU tensors to the host, and returns a function that writes the file and may run on any thread.
/// Host tensors are not copied, so they must not change until that function has run.
std::function<void()> prepare_tensor_file(Context& ctx, const std::filesystem::path& path, FileFormat format,
                                          Metadata metadata, std::span<const Parameter> tensors);

inline void write_tensor_file(Context& ctx, const std::filesystem::path& path, FileFormat format,
                              Metadata metadata, std::span<const Parameter> tensors) {
  prepare_tensor_file(ctx, path, format, std::move(metadata), tensors)();
}

/// Named host tensors and metadata. They come from one of asr's files, whose format, checksum and offsets
/// have been checked, or from an importer that has converted another program's file.
class TensorFile {
 public:
  TensorFile(const std::filesystem::path& path, FileFormat format)
      : TensorFile(path, map_model_file(path), {&format, 1}) {}
  /// Reads a file that is already mapped, and may be in any of `formats`. An error names the first format.
  TensorFile(std::filesystem::path path, const MappedFile& contents, std::span<const FileFormat> formats);
  TensorFile(std::filesystem::path path, Metadata metadata, std::map<std::string, Tensor> tensors)
      : path_(std::move(path)), metadata_(std::move(metadata)), tensors_(std::move(tensors)) {}

  const std::filesystem::path& path() const { return path_; }
  bool has_metadata(std::string_view key) const { return metadata_.contains(key); }
  /// The metadata value under `key`. Throws if the key is absent.
  const std::string& metadata(std::string_view key) const;
  /// The tensor with this name as f32, or an undefined tensor if the file has none.
  Tensor find(const std::string& name) const;
  /// The same, but throws if it is absent or has another shape.
  Tensor tensor(const std::string& name, const Shape& shape) const;
  /// Like `tensor`, in the type that it is stored in, which may be f16, bf16 or int8. It keeps the file
  /// mapped.
  const Tensor& as_stored(const std::string& name, const Shape& shape) const;
  const std::map<std::string, Tensor>& tensors() const { return tensors_; }
  bool has_int8() const;
  /// Replaces a tensor in this object, not in the file.
  void replace(const std::string& name, Tensor tensor) { tensors_.at(name) = std::move(tensor); }

 private:
  std::filesystem::path path_;
  Metadata metadata_;
  std::map<std::string, Tensor> tensors_;
};

}  // namespace asr
