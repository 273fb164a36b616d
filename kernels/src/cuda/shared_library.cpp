#include "asr/kernels/shared_library.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "asr/core/check.h"
#include "asr/core/cuda_runtime.h"

namespace asr::kernels::cuda {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<fs::path> entries_of(const fs::path& folder, std::string_view prefix = {}) {
  std::vector<fs::path> entries;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    if (entry.path().filename().string().starts_with(prefix)) entries.push_back(entry.path());
  }
  std::ranges::sort(entries);
  return entries;
}

// The folders to search under: the active environments, then each prefix whose bin folder is on PATH.
// Relative paths are left out, since they could load an untrusted library.
std::vector<fs::path> prefixes() {
  std::vector<fs::path> found{variable("CUDA_HOME"), variable("VIRTUAL_ENV"), variable("CONDA_PREFIX")};
  std::istringstream path(variable("PATH"));
  for (std::string folder; std::getline(path, folder, ':');)
    found.push_back((fs::path(folder) / "").parent_path().parent_path());
  if (const fs::path home = variable("HOME"); !home.empty()) found.push_back(home / ".local");
  found.emplace_back("/usr/local/cuda");
  std::erase_if(found, [](const fs::path& prefix) { return !prefix.is_absolute(); });
  return found;
}

}  // namespace

std::vector<std::string> library_folders() {
  std::vector<std::string> folders;
  for (const fs::path& prefix : prefixes()) {
    folders.insert(folders.end(), {prefix / "lib64", prefix / "lib"});
    for (const fs::path& python : entries_of(prefix / "lib", "python3")) {
      for (const char* packages : {"site-packages", "dist-packages"}) {
        for (const fs::path& package : entries_of(python / packages / "nvidia"))
          folders.push_back(package / "lib");
      }
    }
  }
  return folders;
}

SharedLibrary open_nvidia_library(const std::string& file_name, const std::string& pip_package) {
  std::string reason;
  if (const auto library = SharedLibrary::load(file_name, reason)) return *library;
  for (const fs::path folder : library_folders()) {
    std::error_code unreadable;
    if (!fs::exists(folder / file_name, unreadable)) continue;
    if (const auto library = SharedLibrary::load((folder / file_name).string(), reason)) return *library;
  }
  fail(ErrorKind::device, "{}; add the folder of {} to LD_LIBRARY_PATH, or run pip install {}", reason,
       file_name, pip_package);
}

SharedLibrary open_nccl() {
  return open_nvidia_library("libnccl.so.2", fmt::format("nvidia-nccl-cu{}", CUDART_VERSION / 1000));
}

}  // namespace asr::kernels::cuda
