#pragma once

// Only for code that is built with CUDA.

#include <string>
#include <vector>

/// A member of a table of functions, which is looked up in the table's `library` when that is made.
#define ASR_IMPORT(name) decltype(::name)* const name = library.function<decltype(::name)>(#name)

namespace asr::kernels::cuda {

/// One of NVIDIA's libraries, loaded for the life of the process. Linking them instead would cost every
/// start 0.1 s and 150 MB, and would stop the program on a machine without them.
class SharedLibrary {
 public:
  /// Asks the system's loader, then looks in `library_folders()`. Throws, naming the pip package that has it.
  SharedLibrary(const std::string& file_name, const std::string& pip_package);

  /// The file that something else has loaded under this name, or nothing.
  static std::string loaded_path(const std::string& file_name);

  const std::string& path() const { return path_; }

  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

 private:
  void* symbol(const char* name) const;

  void* handle_;
  std::string path_;
};

SharedLibrary open_nccl();

/// The folders of CUDA toolkits, and of pip's nvidia packages in the Python environments in sight.
std::vector<std::string> library_folders();

}  // namespace asr::kernels::cuda
