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

/// Called as bytes arrive, and last with all of them.
using DownloadProgress = std::function<void(const Download&)>;

/// Whether it has the form OWNER/MODEL[@REVISION][:LANGUAGE], and does not end as a model's file does.
bool looks_like_hub_name(std::string_view name);

}  // namespace asr
