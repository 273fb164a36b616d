#pragma once

// A parser of the Python pickles that torch.save writes. A pickle is a program for a stack machine, which can
// call any Python function. This parser calls nothing: it records the few calls that describe tensors as
// data, and refuses a pickle that names any other function or class.

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace asr::pytorch {

/// One of PyTorch's storage classes, which gives a tensor's element type.
struct StorageType {
  std::string_view python_name;
  std::string_view element_type;  ///< As safetensors spells it.
  std::size_t element_bytes;
};

/// A Python value. Values refer to one another by pointer, and may do so in cycles.
struct Object {
  enum class Kind : std::uint8_t {
    none,
    integer,       ///< Also a bool.
    other_number,  ///< A float, or an integer of over 64 bits. Its value is not kept.
    text,          ///< A str or bytes.
    tuple,
    list,
    dict,           ///< `items` alternates keys and values.
    function,       ///< An allowed function or class, whose full name is `text`.
    storage_class,  ///< See `storage_type`.
    storage,        ///< `items` has one tuple: the persistent ID that torch.save gave the storage.
    tensor,         ///< `items` has one tuple: the arguments of torch._utils._rebuild_tensor_v2.
  };

  Kind kind = Kind::none;
  std::int64_t integer = 0;
  std::string_view text;  ///< Points into the pickle's bytes, or at a constant.
  const StorageType* storage_type = nullptr;
  std::vector<const Object*> items;
};

/// The values of one pickle. It is valid only while the bytes that it was parsed from are.
class Pickle {
 public:
  /// Parses the pickle at the start of `bytes`, and removes it from them. Errors call the file `file_name`.
  Pickle(const std::string& file_name, std::string_view& bytes);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;
  ~Pickle() = default;

  const Object& root() const { return *root_; }

 private:
  std::deque<Object> objects_;
  const Object* root_;
};

/// Throws the error for a file that holds `what`, which is not a tensor, and says how to save the tensors.
[[noreturn]] void fail_not_tensors(const std::string& file_name, std::string_view what);

}  // namespace asr::pytorch
