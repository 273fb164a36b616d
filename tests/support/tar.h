#pragma once

#include <fmt/format.h>

#include <map>
#include <numeric>
#include <string>

#include "unpack.h"

namespace asr::test {

/// The contents of an archive's files, by their paths.
using TarFiles = std::map<std::string, std::string>;

inline TarFiles read_tar(const std::string& path) {
  TarFiles files;
  for (const auto& [name, contents] : unpack_tar(path, map_file(path))) files[name] = contents.bytes();
  return files;
}

/// Returns the bytes of a tar archive in the original Unix format.
inline std::string tar_bytes(const TarFiles& files) {
  constexpr std::size_t block = 512;
  std::string archive;
  for (const auto& [name, contents] : files) {
    // The name, mode, owner, group, size, time, checksum (spaces while it is computed) and type.
    std::string header = name;
    header.resize(100);
    header += fmt::format("0000644 0000000 0000000 {:011o} {:011o} {:8}0", contents.size(), 0, "");
    header.resize(block);
    header.replace(148, 6, fmt::format("{:06o}", std::accumulate(header.begin(), header.end(), 0)));
    archive += header + contents + std::string((block - (contents.size() % block)) % block, '\0');
  }
  return archive + std::string(2 * block, '\0');
}

}  // namespace asr::test
