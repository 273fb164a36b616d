#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

/// Declares a struct member that points to the function `name`. The address is looked up in the struct's
/// SharedLibrary member, which must be called `library` and be declared earlier.
#define ASR_IMPORT(name) decltype(::name)* const name = library.function<decltype(::name)>(#name)

namespace asr {

/// A shared library that is loaded at run time (dlopen).
class SharedLibrary {
 public:
  /// Loads a library, by file name or path, for the life of the process. On a failure it returns nullopt, and
  /// sets `reason` to the loader's message.
  static std::optional<SharedLibrary> load(const std::string& name, std::string& reason);
  /// Returns the library only if this process has already loaded it.
  static std::optional<SharedLibrary> if_loaded(const char* name);

  /// Returns the path of the file that was loaded.
  std::string path() const;

  /// Returns null if the library has no function of this name.
  template <class Function>
  Function* find_function(const char* name) const {
    return reinterpret_cast<Function*>(find_symbol(name));
  }
  /// Throws if the library has no function of this name.
  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

 private:
  explicit SharedLibrary(std::shared_ptr<void> handle) : handle_(std::move(handle)) {}

  void* find_symbol(const char* name) const;
  void* symbol(const char* name) const;

  std::shared_ptr<void> handle_;
};

}  // namespace asr
