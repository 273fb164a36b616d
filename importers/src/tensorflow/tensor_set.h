#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "asr/core/file.h"
#include "asr/core/mapped_file.h"
#include "asr/core/shape.h"
#include "tensorflow/protobuf.h"

namespace asr::tensorflow {

/// The named tensors of a TensorFlow checkpoint or frozen graph.
class TensorSet {
 public:
  /// The values of TensorFlow's DataType enum that DeepSpeech uses.
  enum Type : std::uint8_t { float32 = 1, int32 = 3, string = 7, int64 = 9 };

  struct Entry {
    std::uint64_t type = 0;
    std::vector<Index> shape;
    std::string_view raw;  ///< All the values, unaligned, inside the mapped file. Empty if `listed` is used.
    std::string listed;    ///< The leading values of a graph constant. The last repeats to fill the shape.
  };

  /// Reads a checkpoint from PREFIX.index and its data files, and verifies every numeric tensor's checksum.
  static TensorSet read_checkpoint(const std::filesystem::path& index);
  /// Reads the constants of a frozen graph, either plain (.pb) or in the memory-mapped format (.pbmm).
  static TensorSet read_graph(const std::filesystem::path& path, const MappedFile& contents);
  /// Whether a file looks like a frozen graph, judging by its first and last bytes.
  static bool is_graph(std::string_view bytes);

  const std::string& file() const { return file_; }
  bool has(const std::string& name) const { return entries_.contains(name); }

  /// `shape`, `floats` and `text` throw if the tensor is absent, or has the wrong shape or type.
  const std::vector<Index>& shape(const std::string& name) const;
  /// The bytes of an f32 tensor. They stay valid for the life of this object.
  std::string_view floats(const std::string& name, const Shape& shape);
  std::string_view text(const std::string& name) const;
  /// The value of a scalar tensor. Empty if the tensor is absent.
  std::optional<double> number(const std::string& name) const;

 private:
  static std::vector<Index> shape_in(const Message& shape);
  static Entry constant_in(const Message& tensor);
  void add_constants(std::string_view graph, const std::map<std::string_view, std::string_view>& regions);
  const Entry& find(const std::string& name) const;

  std::string file_;
  std::vector<MappedFile> mappings_;
  std::map<std::string, Entry> entries_;
};

}  // namespace asr::tensorflow
