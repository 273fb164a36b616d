#pragma once

#include <filesystem>
#include <optional>

#include "asr/models/download.h"
#include "huggingface/http.h"

namespace asr::huggingface {

/// One revision of a model on the hub, in the cache that huggingface_hub keeps and under its environment
/// variables. What the cache has is never asked for again.
class HubModel {
 public:
  /// `name` is OWNER/MODEL[@REVISION].
  HubModel(const std::string& name, DownloadProgress progress);

  bool is_cached() const { return !commit_.empty(); }
  /// Where its files are, once one has been fetched.
  std::filesystem::path snapshot() const { return folder_ / "snapshots" / commit_; }
  /// Nothing if the model has no such file.
  std::optional<std::filesystem::path> fetch(const std::string& file);
  bool has(const std::string& file);

 private:
  struct Remote {
    std::string digest;
    std::int64_t bytes;
  };

  bool holds(const std::string& file) const;
  std::filesystem::path absence_of(const std::string& file) const {
    return folder_ / ".no_exist" / commit_ / file;
  }
  Request request_for(const std::string& file, const char* timeout_variable) const;
  std::optional<Remote> look_up(const std::string& file);
  void download(const std::string& file, const Remote& remote, const std::filesystem::path& blob) const;
  [[noreturn]] void refuse(const std::string& file, const Response& response) const;

  std::string model_;
  std::string revision_;
  DownloadProgress progress_;
  std::string endpoint_;
  std::filesystem::path folder_;
  std::string commit_;
};

}  // namespace asr::huggingface
