#pragma once

#include <memory>

#include "asr/core/file.h"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's name

namespace asr {

/// Owns a zlib `gzFile` stream.
using GzipFile = std::unique_ptr<gzFile_s, int (*)(gzFile_s*)>;

/// Opens a zlib stream at the file's current position, with a `gzopen` mode such as "rb". The stream may
/// outlive `file`. Returns null on a failure.
GzipFile open_gzip(const File& file, const char* mode);

}  // namespace asr
