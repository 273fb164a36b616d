#pragma once

// Atomic file replacement: a reader, even after a crash, sees either the whole old file or the whole new one.

#include "asr/core/file.h"

namespace asr {

/// Selects whether a new file is synced to the disk, so that it survives a power cut. A file that replaces
/// another is always synced.
enum class Durability : std::uint8_t { synced, cached };

/// Writes a temporary file, then renames it to `path`. A symbolic link is followed, and an existing file's
/// permissions and owner are kept. A device, a pipe, and "-" (standard output) are written to directly.
void replace_file_with(const std::filesystem::path& path, FunctionRef<void(File&)> write,
                       Durability durability = Durability::synced);
void replace_file(const std::filesystem::path& path, std::span<const std::string_view> parts);
void replace_file(const std::filesystem::path& path, std::string_view contents,
                  Durability durability = Durability::synced);

/// Throws the error that `replace_file` would throw for this path, as far as that can be known without
/// writing. The file's folder must exist.
void require_replaceable(const std::filesystem::path& path);

/// Returns whether the path is "-", or names the file that standard output is redirected to.
bool is_standard_output(const std::filesystem::path& path);

/// Returns a random hidden file name that no other writer uses, even on another machine.
std::string unique_temporary_name();
/// Removes the temporary files that killed processes left in a folder. The caller must be its only writer.
void remove_temporary_files(const std::filesystem::path& folder);

}  // namespace asr
