#include "status.h"

#include <array>
#include <cstdio>
#include <exception>
#include <new>

namespace asr::capi {
namespace {

// The message buffer has a fixed size, so that running out of memory can be reported too.
thread_local std::array<char, 4096> last_error{};

asr_status failure(asr_status status, const char* message) {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

}  // namespace

asr_status guarded(FunctionRef<void()> work) {
  try {
    work();
    return ASR_OK;
  } catch (const WrongDevice& error) {
    return failure(ASR_WRONG_DEVICE, error.what());
  } catch (const Error& error) {
    return failure(error.kind() == ErrorKind::out_of_memory ? ASR_OUT_OF_MEMORY : ASR_FAILED, error.what());
  } catch (const std::bad_alloc&) {
    return failure(ASR_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return failure(ASR_FAILED, error.what());
  } catch (...) {
    // Thread cancellation (pthread_cancel) unwinds the stack with no C++ exception, and must not be stopped.
    if (!std::current_exception()) throw;
    return failure(ASR_FAILED, "an unknown exception was thrown");
  }
}

}  // namespace asr::capi

const char* asr_last_error() { return asr::capi::last_error.data(); }

const char* asr_version() { return ASR_VERSION; }
