#pragma once

// Writing a file so that a reader, or a crash, sees the old one or the new one whole.

#include "asr/core/file.h"

namespace asr {

/// Whether the new file must survive a power cut. A file that replaces another always does.
enum class Durability : std::uint8_t { synced, cached };

/// Writes a temporary file, then renames it. A symbolic link is followed, and a file's mode and owner are
/// kept. A device, a pipe and "-" for standard output are written to directly.
void replace_file_with(const std::filesystem::path& path, FunctionRef<void(File&)> write,
                       Durability durability = Durability::synced);
void replace_file(const std::filesystem::path& path, std::span<const std::string_view> parts);
void replace_file(const std::filesystem::path& path, std::string_view contents,
                  Durability durability = Durability::synced);

/// Throws what `replace_file` would, as far as that can be known without writing. The folder must exist.
void require_replaceable(const std::filesystem::path& path);

/// Whether it is "-", or another name of the file that standard output goes to.
bool is_standard_output(const std::filesystem::path& path);

/// A hidden name that no other writer uses, on any machine.
std::string unique_temporary_name();
/// Removes what killed writers have left. The caller must be the folder's only writer.
void remove_temporary_files(const std::filesystem::path& folder);

}  // namespace asr
