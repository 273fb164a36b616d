#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "asr/importers/download.h"
#include "huggingface/http.h"
#include "huggingface/retry.h"

namespace asr::huggingface {

/// What it takes to believe that a model lacks a file.
enum class Absence : std::uint8_t {
  /// The hub's own word, now or earlier. For a file without which the model would run, but wrongly.
  proved,
  /// Any 404, as from a mirror; or being offline. For a file whose absence is an error later anyway.
  reported,
  /// The same, and the hub is asked only while the model is being downloaded. For a file that few models
  /// have.
  presumed,
};

/// One revision of a model on the hub, in the cache that huggingface_hub keeps and under its environment
/// variables. What the cache has is never asked for again, unless it is damaged.
class HubModel {
 public:
  /// `name` is OWNER/MODEL[@REVISION].
  HubModel(const std::string& name, DownloadObserver observer);

  bool is_cached() const { return !commit_.empty(); }
  /// Where its files are, once one has been fetched.
  std::filesystem::path snapshot() const { return folder_ / "snapshots" / commit_; }
  /// Nothing if the model has no such file.
  std::optional<std::filesystem::path> fetch(const std::string& file, Absence absence = Absence::reported);
  bool has(const std::string& file);
  /// The names of the files in one of its folders.
  std::vector<std::string> list(const std::string& folder) const;
  /// What has been downloaded, if there was no observer to tell.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  struct Remote {
    std::string digest;
    std::int64_t bytes;
  };

  bool holds(const std::string& file) const;
  void discard_if_damaged(const std::string& file);
  std::filesystem::path absence_of(const std::string& file) const {
    return folder_ / ".no_exist" / commit_ / file;
  }
  Request request_for(const std::string& path, const char* timeout_variable) const;
  std::string path_of(const std::string& file) const;
  /// False if the answer is final.
  bool wait_to_retry(RetryPolicy& policy, const Response& response) const;
  Response ask_about(const std::string& file) const;
  std::optional<Remote> look_up(const std::string& file, Absence absence);
  void download(const std::string& file, const Remote& remote, const std::filesystem::path& blob);
  void note(std::string text);
  [[noreturn]] void refuse(const std::string& file, const Response& response) const;

  std::string model_;
  std::string revision_;
  DownloadObserver observer_;
  std::string endpoint_;
  std::filesystem::path folder_;
  std::string commit_;
  bool has_downloaded_ = false;
  std::vector<std::string> notes_;
};

}  // namespace asr::huggingface
