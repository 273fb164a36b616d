#pragma once

#include <list>
#include <mutex>
#include <thread>

#include "support/files.h"
#include "support/process.h"

namespace asr::test {

/// A mock Hugging Face hub on loopback, which serves a folder as one model. While it exists, the
/// environment points at it and at an empty cache. Like the real hub, it redirects requests for weights.
class Hub {
 public:
  static constexpr std::string_view commit = "0123456789abcdef0123456789abcdef01234567";

  struct Behaviour {
    std::size_t most_bytes = std::string::npos;  ///< A response with weights is cut off after so many bytes.
    int answers = 1000;                          ///< After so many responses with weights, the rest are 503.
    bool honours_ranges = true;
    bool corrupts = false;
    bool explains = true;  ///< Whether a 404 says "EntryNotFound", as the hub's does and a proxy's does not.
    std::string token;     ///< The bearer token that requests must carry. Empty if none is needed.
    int rate_limited = 0;  ///< The number of initial requests that get status 429.
  };

  /// `name` is OWNER/MODEL@COMMIT, or empty for "owner/tiny" at `commit`.
  explicit Hub(std::string folder, std::string_view name = {});
  Hub(const Hub&) = delete;
  Hub& operator=(const Hub&) = delete;
  ~Hub();

  void behave(const Behaviour& behaviour);
  /// The requests since the last call, one on each line, such as "GET model.safetensors from 100".
  std::string requests();
  /// The full path of a file in the model's cache folder.
  std::string cached(const std::string& path) const;

 private:
  void serve();
  std::string answer(const std::string& request);
  std::string answer_as_store(const std::string& method, std::string bytes, std::size_t asked);
  std::string digest_of(const std::string& file, const std::string& bytes) const;

  std::string folder_;
  std::string model_;
  std::string commit_;
  Scratch home_;
  int socket_;
  std::list<Variable> variables_;
  std::mutex mutex_;
  Behaviour behaviour_;
  std::string requests_;
  std::thread thread_;
};

/// A loopback port that is reserved but not listened on, so that connections to it are refused.
class ClosedPort {
 public:
  ClosedPort();
  ClosedPort(const ClosedPort&) = delete;
  ClosedPort& operator=(const ClosedPort&) = delete;
  ~ClosedPort();

  const std::string& url() const { return url_; }

 private:
  int socket_;
  std::string url_;
};

}  // namespace asr::test
