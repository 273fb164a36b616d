#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

namespace asr {

/// A file's bytes as they were when it was opened, for as long as `data` has an owner. Writing to the file
/// afterwards, as `cp` over it does, changes nothing here.
struct MappedFile {
  std::shared_ptr<char> data;
  std::size_t size = 0;

  std::string_view bytes() const { return {data.get(), size}; }
};

/// A large file is mapped under a lease, which holds any writer back until the bytes have been copied. A
/// small one, or one that cannot be leased, is copied at once.
MappedFile map_file(const std::filesystem::path& path);

}  // namespace asr
