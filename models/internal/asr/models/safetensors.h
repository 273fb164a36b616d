#pragma once

// The reader of the safetensors format, for asr's own model files and for those that other programs save.

#include <filesystem>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "asr/core/error.h"
#include "asr/core/mapped_file.h"
#include "asr/core/tensor.h"

namespace asr {

using Metadata = std::map<std::string, std::string, std::less<>>;

/// The error for a model file that is truncated or corrupt.
class DamagedFile : public Error {
 public:
  explicit DamagedFile(const std::string& message)
      : Error(ErrorKind::invalid_input, message, "copy it again") {}
};

/// Throws a DamagedFile that names the file and, in parentheses, what is wrong with it.
[[noreturn]] void fail_damaged(const std::string& file_name, std::string_view symptom);
/// Maps a model file into memory. Throws if it is only a Git LFS pointer to the real file.
MappedFile map_model_file(const std::filesystem::path& path);

/// A tensor's bytes inside a mapped safetensors file. They may have any element type and any alignment.
struct StoredTensor {
  std::string file_name;
  std::string type;  ///< The element type as the header spells it, such as "F32" or "BF16".
  Shape shape;
  std::shared_ptr<char> data;  ///< Points at the first element, and keeps the file mapped.
  std::size_t bytes = 0;

  /// Throws unless the type is f32, f16 or bf16 and the byte count matches the shape. The error calls the
  /// tensor `name`. Call this before `view` or `read`.
  void require_floats(const std::string& name) const;
  /// Whether the bytes can be used in place as an array of floats.
  bool is_aligned_f32() const;
  /// A host tensor that shares the file's memory. Undefined unless the elements are aligned f32, f16 or bf16.
  Tensor view() const;
  /// Converts the elements [first, first + count) to f32, and writes them to `values`.
  void read(Index first, Index count, float* values) const;
};

using StoredTensors = std::map<std::string, StoredTensor>;

/// A safetensors file: the header's length as 8 bytes, a JSON header, and then the tensors' bytes.
class SafetensorsFile {
 public:
  /// Parses the header. Like the other methods, it throws a DamagedFile if the file is malformed.
  SafetensorsFile(const std::filesystem::path& path, MappedFile file);

  /// Whether the file is meant to be in this format. True also for a truncated or corrupt file.
  static bool recognizes(const std::filesystem::path& path, std::string_view bytes);

  /// The JSON text of the header.
  std::string_view header() const { return header_; }
  /// The offset in the file at which the tensors' bytes start.
  std::size_t data_start() const { return length_bytes + header_.size(); }
  /// The strings in the header's "__metadata__" object.
  Metadata metadata() const;
  /// Every tensor, after checking that its shape is valid and that its bytes lie inside the file.
  StoredTensors tensors() const;

  /// The size of the field that holds the header's length.
  static constexpr std::size_t length_bytes = sizeof(std::uint64_t);

 private:
  StoredTensor parse_tensor(const std::string& name, const nlohmann::json& entry) const;

  std::string name_;
  MappedFile file_;
  std::string_view header_;
  std::shared_ptr<const nlohmann::json> table_;
};

}  // namespace asr
