#include "asr/core/shared_library.h"

#include <dlfcn.h>
#include <link.h>

#include "asr/core/check.h"

namespace asr {

std::optional<SharedLibrary> SharedLibrary::load(const std::string& name, std::string& reason) {
  if (void* handle = dlopen(name.c_str(), RTLD_LAZY)) return SharedLibrary({handle, [](void*) {}});
  reason = dlerror();
  return std::nullopt;
}

std::optional<SharedLibrary> SharedLibrary::if_loaded(const char* name) {
  if (void* handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) return SharedLibrary({handle, dlclose});
  return std::nullopt;
}

std::string SharedLibrary::path() const {
  const link_map* loaded = nullptr;
  return dlinfo(handle_.get(), RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) == 0 ? loaded->l_name : "";
}

void* SharedLibrary::find_symbol(const char* name) const { return dlsym(handle_.get(), name); }

void* SharedLibrary::symbol(const char* name) const {
  void* address = find_symbol(name);
  if (address == nullptr)
    fail(ErrorKind::unsupported, "{}: has no {}; install a newer version of it", path(), name);
  return address;
}

}  // namespace asr
