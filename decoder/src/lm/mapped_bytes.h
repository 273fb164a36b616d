#pragma once

#include <bit>
#include <cstring>
#include <string>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/core/mapped_file.h"

namespace asr {

static_assert(std::endian::native == std::endian::little, "language model files are little-endian");

/// A memory-mapped binary file that is not trusted: every read is bounds-checked.
class MappedBytes {
 public:
  explicit MappedBytes(const std::filesystem::path& path) : name_(path.string()), file_(map_file(path)) {}

  const std::string& name() const { return name_; }
  std::uint64_t size() const { return file_.size; }
  /// Returns a handle that keeps the mapping, and so any view of it, alive.
  std::shared_ptr<const void> owner() const { return file_.data; }

  std::string_view view(std::uint64_t offset, std::uint64_t bytes) const {
    if (offset > size() || bytes > size() - offset) cut_short();
    return {file_.data.get() + offset, bytes};
  }
  std::string_view rest(std::uint64_t offset) const { return view(offset, size() - offset); }

  template <class Value>
  Value read(std::uint64_t offset) const {
    Value value;
    const std::string_view bytes = view(offset, sizeof value);
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  void require_intact(bool condition, std::string_view part) const {
    if (!condition) fail("{}: is damaged in its {}; copy or build it again", name_, part);
  }

 private:
  [[noreturn]] void cut_short() const {
    fail("{}: is cut short or damaged, at {} bytes; copy or fetch it again", name_, size());
  }

  std::string name_;
  MappedFile file_;
};

template <class Value>
void append_bytes(std::string& bytes, const Value& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace asr
