#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "asr/importers/download.h"
#include "hub/http.h"
#include "hub/retry.h"

namespace asr::hub {

/// How much evidence is needed to conclude that a hub model has no file of some name.
enum class Absence : std::uint8_t {
  /// The hub must have answered "EntryNotFound", now or in an earlier run. Use this for a file without which
  /// the model would still run, but give wrong results.
  proved,
  /// Any 404 is enough, such as a mirror's, and so is being offline. Use this for a file whose absence causes
  /// an error later anyway.
  reported,
  /// Like `reported`, but the hub is asked only during the model's first download. Use this for a file that
  /// few models have.
  presumed,
};

/// One revision of a model on the Hugging Face hub. It shares the cache and the environment variables of the
/// huggingface_hub Python library. A cached file is never requested again, unless it is damaged.
class HubModel {
 public:
  /// `name` is OWNER/MODEL[@REVISION].
  HubModel(const std::string& name, DownloadObserver observer);

  bool is_cached() const { return !commit_.empty(); }
  /// The cache folder that holds this revision's files. It is known once a file has been fetched.
  std::filesystem::path snapshot() const { return folder_ / "snapshots" / commit_; }
  /// The cached path of a file, downloaded if necessary. Empty if the model has no such file.
  std::optional<std::filesystem::path> fetch(const std::string& file, Absence absence = Absence::reported);
  /// Whether the file is in the cache. It never asks the hub.
  bool holds(const std::string& file) const;
  /// Asks the hub for the names of the files in one of the model's folders, or at its top if `folder` is
  /// empty.
  std::vector<std::string> list(const std::string& folder) const;
  /// Messages about downloads, which are collected here when the observer has no `note` callback.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  struct Remote {
    std::string digest;
    std::int64_t bytes;
  };

  void discard_if_damaged(const std::string& file);
  std::filesystem::path absence_of(const std::string& file) const {
    return folder_ / ".no_exist" / commit_ / file;
  }
  Request request_for(const std::string& path, const char* timeout_variable) const;
  std::string path_of(const std::string& file) const;
  /// Sleeps until the request should be retried. Returns false immediately if it should not be.
  bool wait_to_retry(RetryPolicy& policy, const Response& response) const;
  Response ask_about(const std::string& file) const;
  std::optional<Remote> look_up(const std::string& file, Absence absence);
  void download(const std::string& file, const Remote& remote, const std::filesystem::path& blob);
  void note(std::string text);
  [[noreturn]] void fail_request(const std::string& file, const Response& response) const;

  std::string model_;
  std::string revision_;
  DownloadObserver observer_;
  std::string endpoint_;
  std::filesystem::path folder_;
  std::string commit_;
  bool has_downloaded_ = false;
  std::vector<std::string> notes_;
};

}  // namespace asr::hub
