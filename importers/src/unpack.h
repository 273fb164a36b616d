#pragma once

// Reads zip and tar archives in memory, through libarchive. Nothing is ever written to the disk.

#include <map>
#include <string>

#include "asr/core/mapped_file.h"

namespace asr {

/// An archive's regular files by their paths, without a leading "./". A file that is stored uncompressed
/// shares the archive's memory, and only a compressed one is copied.
using ArchiveFiles = std::map<std::string, MappedFile, std::less<>>;

/// Reads a zip or zip64 archive, which errors call `name`. Like PyTorch, it does not verify CRCs: torch.save
/// can leave them out.
ArchiveFiles unpack_zip(const std::string& name, const MappedFile& archive);
/// Reads a tar archive, plain or compressed with gzip, which errors call `name`.
ArchiveFiles unpack_tar(const std::string& name, const MappedFile& archive);

/// Allocates uninitialised memory that stands in for a mapped file. It is aligned for any element type.
MappedFile allocate_bytes(std::size_t size);

/// Makes text from a binary file fit for a message: shortens it, and replaces all but printable ASCII.
std::string ascii_excerpt(std::string_view text);

}  // namespace asr
