#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace asr {

struct Download {
  std::string name;  ///< "OWNER/MODEL/FILE"
  std::int64_t bytes = 0;
  std::int64_t total_bytes = 0;
};

/// Either may be empty.
struct DownloadObserver {
  /// Called as bytes arrive, and last with all of them.
  std::function<void(const Download&)> progress;
  /// Told that a download begins, or waits.
  std::function<void(std::string_view)> note;
};

/// Whether it has the form OWNER/MODEL[@REVISION][:LANGUAGE], and is not plainly a local path: one that
/// starts with a usual folder name, such as runs, or ends as a model's file does.
bool looks_like_hub_name(std::string_view name);

}  // namespace asr
