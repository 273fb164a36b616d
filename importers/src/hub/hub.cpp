#include "hub/hub.h"

#include <algorithm>
#include <fstream>
#include <thread>

#include "asr/core/check.h"
#include "asr/core/checksum.h"
#include "asr/core/file_lock.h"
#include "asr/core/limits.h"
#include "asr/core/mapped_file.h"
#include "asr/core/output_file.h"
#include "asr/core/parse.h"
#include "hub/digest.h"
#include "hub/environment.h"
#include "hub/json.h"
#include "hub/partial_blob.h"

namespace asr::hub {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable);
}

std::string first_word(const std::string& text) {
  const std::string_view rest = trimmed(text);
  return std::string(rest.substr(0, rest.find_first_of(" \r\n")));
}

std::string first_word_in(const fs::path& path) {
  return is_there(path) ? first_word(read_file(path, 4096)) : "";
}

std::string token() {
  if (is_on({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})) return {};
  const std::string given = first_word(setting({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}));
  return given.empty() ? first_word_in(path_setting({"HF_TOKEN_PATH"}, home_folder() / "token")) : given;
}

std::string with_slashes_as(std::string_view text, std::string_view replacement) {
  std::string result;
  for (const char letter : text) result += letter == '/' ? replacement : std::string_view(&letter, 1);
  return result;
}

// Strips the quotes, and the W/ that marks a weak validator, from an ETag header.
std::string digest_in(std::string tag) {
  if (tag.starts_with("W/")) tag.erase(0, 2);
  std::erase(tag, '"');
  return tag;
}

std::string fault_in(const Response& response) {
  if (!response.failure.empty()) return response.failure;
  const std::string message = response.header("x-error-message");
  return fmt::format("status {}{}", response.status, message.empty() ? "" : ": " + message);
}

// Waits for any other process that is downloading the same blob, including one that uses huggingface_hub.
FileLock lock(const fs::path& path) {
  make_folder(path.parent_path());
  FileLock file(path);
  file.lock();  // On a file system without locks, each process downloads its own copy.
  return file;
}

// Creates an empty marker file. Failure is ignored, so that a read-only cache can still be used.
void leave_mark(const fs::path& path) {
  std::error_code read_only;
  fs::create_directories(path.parent_path(), read_only);
  const std::ofstream mark(path);
}

// Makes `path` a symbolic link to the blob. On a file system without links, the blob is moved there.
void link_blob(const fs::path& blob, const fs::path& path) {
  make_folder(path.parent_path());
  std::error_code fault;
  const fs::path link = path.parent_path() / unique_temporary_name();
  fs::create_symlink(blob.lexically_relative(path.parent_path()), link, fault);
  fs::rename(fault ? blob : link, path, fault);
  require(!fault, ErrorKind::io, "{}: cannot be created: {}", path.string(), fault.message());
}

}  // namespace

HubModel::HubModel(const std::string& name, DownloadObserver observer)
    : model_(name.substr(0, name.find('@'))),
      revision_(model_ == name ? "main" : name.substr(model_.size() + 1)),
      observer_(std::move(observer)),
      endpoint_(setting({"HF_ENDPOINT"})),
      folder_(path_setting({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, home_folder() / "hub") /
              ("models--" + with_slashes_as(model_, "--"))),
      commit_(is_digest(revision_) ? revision_ : first_word_in(folder_ / "refs" / revision_)) {
  if (is_on({"HF_HUB_DISABLE_PROGRESS_BARS"})) observer_.progress = nullptr;
  if (endpoint_.empty()) endpoint_ = "https://huggingface.co";
  endpoint_.erase(endpoint_.find_last_not_of('/') + 1);
  if (!is_digest(commit_) || !is_there(snapshot())) commit_.clear();
}

bool HubModel::holds(const std::string& file) const { return is_cached() && is_there(snapshot() / file); }

// A blob is named by its SHA digest, which is slow to compute. After the digest has matched once, a fast
// checksum of the blob is saved in the cache, and later runs verify that in its place.
void HubModel::discard_if_damaged(const std::string& file) {
  std::error_code fault;
  const fs::path blob = fs::canonical(snapshot() / file, fault);
  if (fault || !is_digest(blob.filename().string())) return;
  const fs::path record = folder_ / ".asr-checksums" / blob.filename();
  fs::create_directories(record.parent_path(), fault);
  const bool can_record = is_writable(record.parent_path());
  if (!can_record && !is_there(record)) return;
  const MappedFile contents = map_file(blob);
  const std::string checksum = checksum_of(contents.bytes());
  if (first_word_in(record) == checksum) return;
  if (has_digest(contents.bytes(), blob.filename().string())) {
    if (can_record) replace_file(record, checksum, Durability::cached);
    return;
  }
  require(!is_offline() && fs::remove(blob, fault),
          "{}: the cache's copy of {} is damaged; delete {}, and download it again", model_, file,
          blob.string());
  note(fmt::format("{}: the cache's copy of {} was damaged", model_, file));
}

std::optional<fs::path> HubModel::fetch(const std::string& file, Absence absence) {
  if (holds(file)) discard_if_damaged(file);
  if (holds(file)) return snapshot() / file;
  const std::optional<Remote> remote = look_up(file, absence);
  if (!remote) return std::nullopt;
  const FileLock held =
      lock(folder_.parent_path() / ".locks" / folder_.filename() / (remote->digest + ".lock"));
  if (!holds(file)) {
    const fs::path blob = folder_ / "blobs" / remote->digest;
    if (!is_there(blob)) download(file, *remote, blob);
    link_blob(blob, snapshot() / file);
  }
  if (const fs::path ref = folder_ / "refs" / revision_;
      revision_ != commit_ && first_word_in(ref) != commit_) {
    make_folder(ref.parent_path());
    replace_file(ref, commit_);
  }
  return snapshot() / file;
}

std::vector<std::string> HubModel::list(const std::string& folder) const {
  const std::string subject = folder.empty() ? "list of files" : folder;
  const Request request = request_for(
      fmt::format("api/models/{}/tree/{}{}{}", model_, commit_, folder.empty() ? "" : "/", folder),
      "HF_HUB_ETAG_TIMEOUT");
  require(!is_offline(), ErrorKind::not_found,
          "{}: its {} is not in the cache; unset HF_HUB_OFFLINE to download it", model_, subject);
  std::string body;
  const auto take = [&](std::int64_t offset, std::string_view bytes) {
    require(offset < std::int64_t{limits::small_file_bytes}, ErrorKind::network,
            "{}: the response is too long; check HF_ENDPOINT", request.url);
    body.resize(offset);  // A retry starts again from offset 0.
    body += bytes;
  };
  Response response;
  for (RetryPolicy policy; wait_to_retry(policy, response = get(request, 0, take));) {
  }
  if (response.status != 200 || !response.failure.empty()) fail_request(subject, response);
  std::vector<std::string> names;
  for (const JsonValue& entry : JsonValue::parse(R"({"files":)" + body + "}", request.url)["files"].items())
    names.push_back(fs::path(entry["path"].text()).filename());
  return names;
}

std::string HubModel::path_of(const std::string& file) const {
  return fmt::format("{}/resolve/{}/{}", model_, is_cached() ? commit_ : with_slashes_as(revision_, "%2F"),
                     file);
}

Request HubModel::request_for(const std::string& path, const char* timeout_variable) const {
  const double timeout = to_number(setting({timeout_variable}));
  return {endpoint_ + "/" + path, token(), certificates(),
          timeout >= 1 ? static_cast<long>(std::min(timeout, 3600.0)) : 10};
}

bool HubModel::wait_to_retry(RetryPolicy& policy, const Response& response) const {
  const std::optional<double> seconds = policy.seconds_to_wait(response);
  if (!seconds) return false;
  if (observer_.note)
    observer_.note(fmt::format("{}: {}; trying again in {:g} s", endpoint_, fault_in(response), *seconds));
  std::this_thread::sleep_for(std::chrono::duration<double>(*seconds));
  return true;
}

void HubModel::note(std::string text) {
  if (observer_.note) {
    observer_.note(text);
  } else {
    notes_.push_back(std::move(text));
  }
}

// Sends a HEAD request for a file. The hub redirects a large file to a storage server, and puts its size and
// digest in the redirect's headers. Those are enough, even if the storage server then refuses the request.
Response HubModel::ask_about(const std::string& file) const {
  for (RetryPolicy policy;;) {
    Response response = head(request_for(path_of(file), "HF_HUB_ETAG_TIMEOUT"));
    if (!response.header("x-linked-size").empty() || !wait_to_retry(policy, response)) return response;
  }
}

std::optional<HubModel::Remote> HubModel::look_up(const std::string& file, Absence absence) {
  if (is_cached() && is_there(absence_of(file))) return std::nullopt;
  if (is_cached() && absence != Absence::proved &&
      (is_offline() || (absence == Absence::presumed && !has_downloaded_)))
    return std::nullopt;
  require(!is_offline() || !is_cached(), ErrorKind::not_found,
          "{}: its {} is not in the cache; unset HF_HUB_OFFLINE to download it", model_, file);
  require(!is_offline(), ErrorKind::not_found,
          "{}: no such file or folder, nor is it in {}; unset HF_HUB_OFFLINE to download it", model_,
          folder_.parent_path().string());
  const Response response = ask_about(file);
  const bool linked = !response.header("x-linked-etag").empty();
  const bool is_proved = response.status == 404 && response.header("x-error-code") == "EntryNotFound";
  // The hub names the commit even when it lacks the file, which may be the first that was asked for.
  if (is_proved && !is_cached() && is_digest(response.header("x-repo-commit")))
    commit_ = response.header("x-repo-commit");
  if (!linked && response.status == 404 && is_cached()) {
    if (is_proved) leave_mark(absence_of(file));
    if (is_proved || absence != Absence::proved) return std::nullopt;
  }
  if (response.header("x-linked-size").empty() && (response.status != 200 || !response.failure.empty()))
    fail_request(file, response);

  const std::string digest = digest_in(response.header(linked ? "x-linked-etag" : "etag"));
  const std::string size = response.header("x-linked-size");
  const double bytes = to_number(size.empty() ? response.header("content-length") : size);
  const std::string commit = is_cached() ? commit_ : response.header("x-repo-commit");
  require(is_digest(digest) && is_digest(commit) && bytes >= 0 && bytes < 1e15, ErrorKind::network,
          "{}: {} did not describe {} as a hub does; check HF_ENDPOINT and any proxy", model_, endpoint_,
          file);
  commit_ = commit;
  return Remote{digest, static_cast<std::int64_t>(bytes)};
}

void HubModel::download(const std::string& file, const Remote& remote, const fs::path& blob) {
  constexpr int most_wrong_checksums = 3;
  if (!std::exchange(has_downloaded_, true))
    note(fmt::format("{}: downloading from {} to {}", model_, endpoint_, folder_.parent_path().string()));
  make_folder(blob.parent_path());
  PartialBlob partial(blob);
  const std::string name = model_ + "/" + file;
  const auto take = [&](std::int64_t offset, std::string_view bytes) {
    if (offset < partial.size()) partial.clear();
    require(partial.size() + std::ssize(bytes) <= remote.bytes, ErrorKind::network,
            "{}: {} sent more than it announced; try again later", name, endpoint_);
    partial.append(bytes);
    if (observer_.progress) observer_.progress({name, partial.size(), remote.bytes});
  };

  RetryPolicy policy;
  std::int64_t furthest = partial.size();
  for (int wrong_checksums = 0;;) {
    const Response response =
        partial.size() < remote.bytes
            ? get(request_for(path_of(file), "HF_HUB_DOWNLOAD_TIMEOUT"), partial.size(), take)
            : Response();
    if (partial.size() >= remote.bytes) {
      if (partial.commit()) return;
      partial.clear();
      require(++wrong_checksums < most_wrong_checksums, ErrorKind::network,
              "{}: its checksum was wrong in every attempt to download it; check any proxy, or try later",
              name);
    } else if (partial.size() > furthest) {
      furthest = partial.size();
      policy.reset();
    } else if (!wait_to_retry(policy, response)) {
      fail_request(file, response);
    }
  }
}

void HubModel::fail_request(const std::string& file, const Response& response) const {
  const std::string subject = is_cached() ? model_ + ":" : model_ + ": no such file or folder, and";
  if (response.status == 401 || response.status == 403 || response.status == 404) {
    fail(ErrorKind::not_found,
         "{} {} does not provide its {} at {} ({}); check the name, and for a private or gated model {}",
         subject, endpoint_, file, revision_, fault_in(response),
         token().empty() ? "set HF_TOKEN" : "that your token's account has been given access");
  }
  const std::string message = fmt::format("{}: its {} could not be fetched from {} ({})", model_, file,
                                          endpoint_, fault_in(response));
  const std::string hint = "try again, and the download resumes where it stopped";
  if (response.could_not_connect) throw HubUnreachable(message, hint);
  throw Error(ErrorKind::network, message, hint);
}

}  // namespace asr::hub
