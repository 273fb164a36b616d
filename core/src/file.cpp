#include "asr/core/file.h"

#include <algorithm>
#include <set>
#include <system_error>

#include "asr/core/check.h"
#include "asr/core/units.h"

namespace asr {

std::string File::read_all(std::size_t max_bytes) {
  std::string contents;
  for_each_block([&](std::string_view block) {
    if (block.size() > max_bytes - contents.size())
      fail("{}: is over the limit of {} for such a file; is it the right one?", path_.string(),
           format_bytes(max_bytes));
    contents += block;
  });
  return contents;
}

std::string read_file(const std::filesystem::path& path, std::size_t max_bytes) {
  return File(path, File::Mode::read).read_all(max_bytes);
}

bool is_folder(const std::filesystem::path& path) {
  std::error_code unknown;
  return std::filesystem::is_directory(path, unknown);
}

std::vector<std::string> files_under(const std::filesystem::path& folder,
                                     FunctionRef<bool(const std::filesystem::path&)> wanted) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  try {
    std::set<fs::path> visited{fs::canonical(folder)};  // Symbolic links can form a cycle.
    fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink);
    for (; entry != fs::recursive_directory_iterator(); ++entry) {
      if (std::error_code broken_link; entry->is_directory(broken_link)) {
        // Skip lost+found, a folder at the top of a disk that only root may open.
        const bool closed = entry->path().filename() == "lost+found";
        if (closed || !visited.insert(fs::canonical(*entry)).second) entry.disable_recursion_pending();
      } else if (!entry->path().filename().string().starts_with('.') && wanted(*entry)) {
        files.push_back(entry->path().string());
      }
    }
  } catch (const fs::filesystem_error& error) {
    fail(error.code() == std::errc::no_such_file_or_directory ? ErrorKind::not_found : ErrorKind::io,
         "{}: cannot list all that is in this folder: {}", folder.string(), error.code().message());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace asr
