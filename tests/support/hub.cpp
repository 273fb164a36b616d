#include "support/hub.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <sstream>
#include <utility>

#include "asr/core/check.h"

namespace asr::test {
namespace {

std::string reply(int status, const std::string& headers = {}, std::size_t length = 0) {
  return fmt::format("HTTP/1.1 {} \r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n", status, length,
                     headers);
}

std::string listing_of(const std::string& folder, const std::string& subfolder) {
  std::string list;
  for (const auto& entry : std::filesystem::directory_iterator(std::filesystem::path(folder) / subfolder))
    list += fmt::format(R"({}{{"type": "file", "path": "{}{}"}})", list.empty() ? '[' : ',', subfolder,
                        entry.path().filename().string());
  return list + "]";
}

// Binds the socket to a free loopback port, and returns that port's URL.
std::string bind_to_loopback(int socket) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  require(bind(socket, generic, size) == 0 && getsockname(socket, generic, &size) == 0,
          "cannot bind to loopback");
  return fmt::format("http://127.0.0.1:{}/", ntohs(address.sin_port));
}

}  // namespace

ClosedPort::ClosedPort()
    : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)), url_(bind_to_loopback(socket_)) {}

ClosedPort::~ClosedPort() { close(socket_); }

Hub::Hub(std::string folder, std::string_view name)
    : folder_(std::move(folder)),
      model_(name.empty() ? "owner/tiny" : name.substr(0, name.find('@'))),
      commit_(name.empty() ? commit : name.substr(model_.size() + 1)),
      socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  variables_.emplace_back("HF_ENDPOINT", bind_to_loopback(socket_));
  require(listen(socket_, 8) == 0, "cannot listen on loopback");
  variables_.emplace_back("HF_HOME", home_ / "");
  variables_.emplace_back("no_proxy", "127.0.0.1");
  for (const char* variable : {"HF_ASSETS_CACHE", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE",
                               "TRANSFORMERS_OFFLINE", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH"})
    variables_.emplace_back(variable, "");
  thread_ = std::thread([this] { serve(); });
}

Hub::~Hub() {
  shutdown(socket_, SHUT_RDWR);
  thread_.join();
  close(socket_);
}

std::string Hub::cached(const std::string& path) const {
  return home_ /
         fmt::format("hub/models--{}/{}", std::string(model_).replace(model_.find('/'), 1, "--"), path);
}

void Hub::behave(const Behaviour& behaviour) {
  const std::scoped_lock lock(mutex_);
  behaviour_ = behaviour;
}

std::string Hub::requests() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(requests_, {});
}

void Hub::serve() {
  for (int client = 0; (client = accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0; close(client)) {
    std::string request;
    std::array<char, 1024> block{};
    for (ssize_t count = 0;
         !request.ends_with("\r\n\r\n") && (count = read(client, block.data(), block.size())) > 0;)
      request.append(block.data(), count);
    const std::string text = answer(request);
    send(client, text.data(), text.size(), MSG_NOSIGNAL);
  }
}

// The digest comes from coreutils, so that it checks asr's own code independently.
std::string Hub::digest_of(const std::string& file, const std::string& bytes) const {
  const bool large = file.ends_with(".safetensors");
  const std::string path =
      home_.write("digested", (large ? "" : "blob " + std::to_string(bytes.size()) + '\0') + bytes);
  const std::string line =
      Program({path}, {}, -1, large ? "/usr/bin/sha256sum" : "/usr/bin/sha1sum").wait().out;
  return line.substr(0, line.find(' '));
}

std::string Hub::answer(const std::string& request) {
  const std::scoped_lock lock(mutex_);
  std::string method;
  std::string path;
  std::istringstream(request) >> method >> path;
  const bool is_nested = path.find("/language_model/") != std::string::npos;
  const std::string file = (is_nested ? "language_model/" : "") + path.substr(path.rfind('/') + 1);
  const std::size_t range = request.find("Range: bytes=");
  const std::size_t asked = range == std::string::npos ? 0 : std::stoul(request.substr(range + 13));
  const bool stored = path.starts_with("/store/");
  if (!stored) requests_ += fmt::format("{} {} from {}\n", method, file, asked);

  if (!stored && !behaviour_.token.empty() &&
      request.find("Bearer " + behaviour_.token + "\r") == std::string::npos)
    return reply(401, "X-Error-Message: Access is restricted.\r\n");
  if (behaviour_.rate_limited-- > 0) return reply(429, "RateLimit: \"api\";r=0;t=0\r\n");
  if (const std::string tree = fmt::format("/api/models/{}/tree/{}", model_, commit_);
      path == tree || path == tree + "/language_model") {
    const std::string list = listing_of(folder_, path == tree ? "" : "language_model/");
    return reply(200, {}, list.size()) + list;
  }
  const std::string folder = path.substr(0, path.size() - file.size() - 1);
  if (!stored && folder != fmt::format("/{}/resolve/main", model_) &&
      folder != fmt::format("/{}/resolve/{}", model_, commit_))
    return reply(404);
  const std::string revision = fmt::format("X-Repo-Commit: {}\r\n", commit_);
  if (!std::filesystem::exists(folder_ + "/" + file))
    return reply(404, behaviour_.explains ? revision + "X-Error-Code: EntryNotFound\r\n" : "");
  std::string bytes = read_file(folder_ + "/" + file);
  if (!file.ends_with(".safetensors"))
    return reply(200, revision + fmt::format("ETag: W/\"{}\"\r\n", digest_of(file, bytes)), bytes.size()) +
           (method == "GET" ? bytes : "");
  if (!stored) {
    return reply(
        302, revision + fmt::format("Location: /store/{}\r\nX-Linked-Etag: \"{}\"\r\nX-Linked-Size: {}\r\n",
                                    file, digest_of(file, bytes), bytes.size()));
  }

  return answer_as_store(method, std::move(bytes), asked);
}

std::string Hub::answer_as_store(const std::string& method, std::string bytes, std::size_t asked) {
  if (method == "HEAD") return reply(403);  // A real storage URL is signed for GET only.
  if (behaviour_.answers-- <= 0) return reply(503, "Retry-After: 0\r\n", 4) + "busy";
  if (behaviour_.corrupts) ++bytes.back();
  const std::size_t first = behaviour_.honours_ranges ? asked : 0;
  const std::string part =
      fmt::format("Content-Range: bytes {}-{}/{}\r\n", first, bytes.size() - 1, bytes.size());
  return reply(first > 0 ? 206 : 200, first > 0 ? part : "", bytes.size() - first) +
         bytes.substr(first, behaviour_.most_bytes);
}

}  // namespace asr::test
