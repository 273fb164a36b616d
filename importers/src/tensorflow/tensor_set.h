#pragma once

// The named tensors of TensorFlow's files.

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "asr/core/file.h"
#include "asr/core/mapped_file.h"
#include "asr/core/shape.h"
#include "tensorflow/protobuf.h"

namespace asr::tensorflow {

class TensorSet {
 public:
  enum Type : std::uint8_t { float32 = 1, int32 = 3, string = 7, int64 = 9 };

  struct Entry {
    std::uint64_t type = 0;
    std::vector<Index> shape;
    std::string_view raw;  ///< In a mapped file, and not aligned.
    std::string listed;    ///< Without those: the first values, of which the last repeats.
  };

  /// PREFIX.index and its data files. Every tensor's checksum is verified.
  static TensorSet read_checkpoint(const std::filesystem::path& index);
  /// The constants of a frozen graph, plain (.pb) or laid out for mapping (.pbmm).
  static TensorSet read_graph(const std::filesystem::path& path);
  /// By their first and last bytes.
  static bool is_graph(std::string_view bytes);

  const std::string& file() const { return file_; }
  bool has(const std::string& name) const { return entries_.contains(name); }

  /// These throw, naming the file and the tensor, if it is absent or not as they expect.
  const std::vector<Index>& shape(const std::string& name) const;
  /// The bytes of a tensor of f32, valid while this lives.
  std::string_view floats(const std::string& name, const Shape& shape);
  std::string_view text(const std::string& name) const;
  /// A tensor of one number. Nothing if it is absent.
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
