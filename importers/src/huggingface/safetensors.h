#pragma once

// Weights as transformers saves them: in any float type, at any alignment, and perhaps in several files.

#include <map>
#include <string>

#include "asr/core/file.h"
#include "asr/core/shape.h"

namespace asr::huggingface {

struct StoredTensor {
  std::string file_name;
  std::string type;  ///< "F32", "F16" and so on.
  Shape shape;
  std::shared_ptr<char> data;  ///< Keeps the mapping alive.
  std::size_t bytes = 0;

  /// Throws unless it holds floats that fill its shape. `name` is for that message.
  void require_floats(const std::string& name) const;
  /// Whether its bytes can be used as they lie.
  bool is_aligned_f32() const;
  /// Elements [first, first + count).
  void read(Index first, Index count, float* values) const;
};

using StoredTensors = std::map<std::string, StoredTensor>;

/// Adds the file's tensors, in place of any with their names.
void add_safetensors(const std::filesystem::path& path, StoredTensors& tensors);

}  // namespace asr::huggingface
