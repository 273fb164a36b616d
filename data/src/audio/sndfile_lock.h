#pragma once

#include <mutex>

namespace asr {

/// Hold this mutex while opening anything with libsndfile, which keeps the reason for a failed open in a
/// global variable.
inline std::mutex& sndfile_open_mutex() {
  static std::mutex mutex;
  return mutex;
}

}  // namespace asr
