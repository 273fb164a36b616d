#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "asr/core/error.h"

namespace asr {

/// The progress of one file's download from the Hugging Face hub.
struct Download {
  std::string name;  ///< The file's name, in the form OWNER/MODEL/FILE.
  std::int64_t bytes = 0;
  std::int64_t total_bytes = 0;
};

/// Callbacks that report on downloads. Either callback may be empty.
struct DownloadObserver {
  /// Called as bytes arrive. In the last call for a file, `bytes` equals `total_bytes`.
  std::function<void(const Download&)> progress;
  /// Receives messages for the user, such as that a download has started or is waiting to retry.
  std::function<void(std::string_view)> note;
};

/// The network error for a hub that cannot be connected to at all, as opposed to one that answers wrongly.
class HubUnreachable : public Error {
 public:
  HubUnreachable(const std::string& message, const std::string& hint)
      : Error(ErrorKind::network, message, hint) {}
};

/// Whether `name` has the form OWNER/MODEL[@REVISION][:LANGUAGE] and is not obviously a local path. A name is
/// taken for a local path if it starts with a common folder name, such as runs, or ends in a file extension.
bool looks_like_hub_name(std::string_view name);

}  // namespace asr
