#include "huggingface/hub.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include <cctype>
#include <cstdlib>
#include <fstream>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/core/parse.h"
#include "huggingface/digest.h"

namespace asr::huggingface {
namespace {

namespace fs = std::filesystem;

// The first of these that is set.
std::string setting(std::initializer_list<const char*> variables) {
  for (const char* name : variables) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return {};
}

bool is_on(std::initializer_list<const char*> variables) {
  std::string value = setting(variables);
  std::ranges::transform(value, value.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

bool is_offline() { return is_on({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}); }

fs::path path_setting(std::initializer_list<const char*> variables, const fs::path& otherwise) {
  const std::string value = setting(variables);
  if (value.empty()) return otherwise;
  return value.starts_with("~/") ? setting({"HOME"}) + value.substr(1) : value;
}

fs::path home_folder() {
  const fs::path caches = path_setting({"XDG_CACHE_HOME"}, fs::path(setting({"HOME"})) / ".cache");
  return path_setting({"HF_HOME"}, caches / "huggingface");
}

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

// An entity tag is quoted, and may be marked as weak.
std::string digest_in(std::string tag) {
  if (tag.starts_with("W/")) tag.erase(0, 2);
  std::erase(tag, '"');
  return tag;
}

// Waits for any other process that is fetching the same bytes, huggingface_hub's too.
File lock(const fs::path& path) {
  make_folder(path.parent_path());
  File file(path, O_RDWR | O_CREAT);
  flock(file.descriptor(), LOCK_EX);  // where it fails, the checksum still holds
  return file;
}

// A cache that cannot be written still serves.
void leave_mark(const fs::path& path) {
  std::error_code read_only;
  fs::create_directories(path.parent_path(), read_only);
  const std::ofstream mark(path);
}

// A file system without links gets the file itself.
void link_blob(const fs::path& blob, const fs::path& path) {
  make_folder(path.parent_path());
  std::error_code fault;
  fs::remove(path, fault);
  fs::create_symlink(blob.lexically_relative(path.parent_path()), path, fault);
  if (fault) fs::rename(blob, path, fault);
  require(!fault, "{}: cannot be made: {}", path.string(), fault.message());
}

}  // namespace

HubModel::HubModel(const std::string& name, DownloadProgress progress)
    : model_(name.substr(0, name.find('@'))),
      revision_(model_ == name ? "main" : name.substr(model_.size() + 1)),
      progress_(is_on({"HF_HUB_DISABLE_PROGRESS_BARS"}) ? nullptr : std::move(progress)),
      endpoint_(setting({"HF_ENDPOINT"})),
      folder_(path_setting({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, home_folder() / "hub") /
              ("models--" + with_slashes_as(model_, "--"))),
      commit_(is_digest(revision_) ? revision_ : first_word_in(folder_ / "refs" / revision_)) {
  if (endpoint_.empty()) endpoint_ = "https://huggingface.co";
  endpoint_.erase(endpoint_.find_last_not_of('/') + 1);
  if (!is_digest(commit_) || !is_there(snapshot())) commit_.clear();
}

bool HubModel::holds(const std::string& file) const { return is_cached() && is_there(snapshot() / file); }

bool HubModel::has(const std::string& file) { return holds(file) || look_up(file); }

std::optional<fs::path> HubModel::fetch(const std::string& file) {
  if (holds(file)) return snapshot() / file;
  const std::optional<Remote> remote = look_up(file);
  if (!remote) return std::nullopt;
  const File held = lock(folder_.parent_path() / ".locks" / folder_.filename() / (remote->digest + ".lock"));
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

Request HubModel::request_for(const std::string& file, const char* timeout_variable) const {
  const double timeout = to_number(setting({timeout_variable}));
  return {fmt::format("{}/{}/resolve/{}/{}", endpoint_, model_,
                      is_cached() ? commit_ : with_slashes_as(revision_, "%2F"), file),
          token(), setting({"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}),
          timeout >= 1 ? static_cast<long>(std::min(timeout, 3600.0)) : 10};
}

std::optional<HubModel::Remote> HubModel::look_up(const std::string& file) {
  if (is_cached() && (is_offline() || is_there(absence_of(file)))) return std::nullopt;
  require(!is_offline(), "{}: no such file or folder, nor is it in {}; unset HF_HUB_OFFLINE to download it",
          model_, folder_.parent_path().string());
  const Response response = head(request_for(file, "HF_HUB_ETAG_TIMEOUT"));
  // A large file lies elsewhere. The hub describes it as it redirects, and the store need not answer a HEAD.
  const bool linked = !response.header("x-linked-etag").empty();
  if (!linked && response.status == 404 && is_cached()) {
    // Only the hub's own word is kept for good, not a proxy's.
    if (response.header("x-error-code") == "EntryNotFound") leave_mark(absence_of(file));
    return std::nullopt;
  }
  if (!linked && (response.status != 200 || !response.failure.empty())) refuse(file, response);

  const std::string digest = digest_in(response.header(linked ? "x-linked-etag" : "etag"));
  const std::string size = response.header("x-linked-size");
  const double bytes = to_number(size.empty() ? response.header("content-length") : size);
  const std::string commit = is_cached() ? commit_ : response.header("x-repo-commit");
  require(is_digest(digest) && is_digest(commit) && bytes >= 0 && bytes < 1e15,
          "{}: {} did not describe {} as a hub does; check HF_ENDPOINT and any proxy", model_, endpoint_,
          file);
  commit_ = commit;
  return Remote{digest, static_cast<std::int64_t>(bytes)};
}

void HubModel::download(const std::string& file, const Remote& remote, const fs::path& blob) const {
  constexpr int most_setbacks = 3;
  make_folder(blob.parent_path());
  const fs::path partial = blob.string() + ".incomplete";
  File out(partial, O_WRONLY | O_CREAT | O_APPEND);
  Download state{model_ + "/" + file, static_cast<std::int64_t>(fs::file_size(partial)), remote.bytes};
  const auto start_over = [&] {
    fs::resize_file(partial, 0);
    state.bytes = 0;
  };
  const auto take = [&](std::int64_t offset, std::string_view bytes) {
    if (offset < state.bytes) start_over();
    require(state.bytes + std::ssize(bytes) <= remote.bytes,
            "{}: {} sent more than it announced; try again later", state.name, endpoint_);
    out.write(bytes);
    state.bytes += std::ssize(bytes);
    if (progress_) progress_(state);
  };

  std::int64_t furthest = state.bytes;
  for (int setbacks = 0;;) {
    const Response response = state.bytes < remote.bytes
                                  ? get(request_for(file, "HF_HUB_DOWNLOAD_TIMEOUT"), state.bytes, take)
                                  : Response();
    if (state.bytes >= remote.bytes) {
      if (has_digest(map_file(partial).bytes(), remote.digest)) break;
      start_over();
      require(++setbacks < most_setbacks,
              "{}: its checksum is wrong, again and again; check any proxy, or try later", state.name);
    } else if (state.bytes > furthest) {
      furthest = state.bytes;
    } else if (++setbacks == most_setbacks) {
      refuse(file, response);
    }
  }
  out.sync();
  fs::rename(partial, blob);
}

void HubModel::refuse(const std::string& file, const Response& response) const {
  const std::string subject = is_cached() ? model_ + ":" : model_ + ": no such file or folder, and";
  if (response.status == 401 || response.status == 403 || response.status == 404) {
    fail(
        "{} {} does not give out its {} at {} (status {}); check the name, and for a private or gated model "
        "set HF_TOKEN",
        subject, endpoint_, file, revision_, response.status);
  }
  fail("{} its {} could not be fetched from {} ({}); the same command goes on from here{}", subject, file,
       endpoint_, response.failure.empty() ? fmt::format("status {}", response.status) : response.failure,
       is_cached() ? ", and HF_HUB_OFFLINE=1 makes do with the cache" : "");
}

}  // namespace asr::huggingface
