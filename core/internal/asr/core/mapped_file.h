#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

namespace asr {

/// A snapshot of a file's bytes, valid for as long as `data` has an owner. Overwriting the file afterwards,
/// as `cp` does, does not change the snapshot.
struct MappedFile {
  std::shared_ptr<char> data;
  std::size_t size = 0;

  std::string_view bytes() const { return {data.get(), size}; }
};

/// Loads a file. A large file is memory-mapped under a Linux file lease, which blocks any writer until the
/// bytes have been copied to private memory. A small file, or one that cannot be leased, is read at once.
MappedFile map_file(const std::filesystem::path& path);

}  // namespace asr
