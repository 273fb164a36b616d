#pragma once

// Keeps exceptions and null pointers from crossing the C interface.

#include <span>

#include "asr/asr.h"
#include "asr/core/check.h"
#include "asr/core/function_ref.h"

namespace asr::capi {

class WrongDevice : public Error {
 public:
  using Error::Error;
};

asr_status guarded(FunctionRef<void()> work);

template <class T>
T& given(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail("{} is null", name);
  return *pointer;
}

template <class T>
std::span<T> given(T* values, std::size_t count, std::string_view name) {
  return count == 0 ? std::span<T>() : std::span<T>(&given(values, name), count);
}

/// Stores what `make` returns in `*result`. If `make` throws, stores null and returns the error status.
template <class T, class Make>
asr_status produce(T** result, const Make& make) {
  return guarded([&] {
    given(result, "the place for the result") = nullptr;
    *result = make();
  });
}

}  // namespace asr::capi
