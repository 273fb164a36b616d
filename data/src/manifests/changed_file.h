#pragma once

#include <string>

#include "asr/core/error.h"

namespace asr {

/// Explains an error from reading an audio file that passed its checks when training began.
inline Error changed_file_error(const Error& error) {
  const std::string advice = "restore the file, and resume training";
  return {error.kind(), error.message() + ". This file has changed since training began",
          error.hint().empty() ? advice : error.hint() + ", or " + advice, error.setting()};
}

}  // namespace asr
