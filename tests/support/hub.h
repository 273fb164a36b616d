#pragma once

#include <list>
#include <mutex>
#include <thread>

#include "support/files.h"
#include "support/process.h"

namespace asr::test {

/// A mock Hugging Face hub on loopback, with one model, "owner/tiny". While it exists, programs use it with
/// an empty cache. Like the real hub, it answers a request for weights with a redirect.
class Hub {
 public:
  static constexpr std::string_view commit = "0123456789abcdef0123456789abcdef01234567";

  struct Conduct {
    std::size_t most_bytes = std::string::npos;  ///< The most bytes of weights that one response sends.
    int answers = 1000;                          ///< How many weight requests succeed before all fail.
    bool honours_ranges = true;
    bool corrupts = false;
    /// Whether a 404 says that the file is absent, as the hub's does and a proxy's does not.
    bool explains = true;
    std::string token;     ///< The access token that requests must have, unless it is empty.
    int rate_limited = 0;  ///< The number of first requests that get HTTP status 429.
  };

  explicit Hub(std::string folder);
  Hub(const Hub&) = delete;
  Hub& operator=(const Hub&) = delete;
  ~Hub();

  void behave(const Conduct& conduct);
  /// Returns the requests since the last call, one per line, such as "GET model.safetensors from 100".
  std::string requests();
  /// Returns a path inside the model's folder of the download cache.
  std::string cached(const std::string& path) const { return home_ / ("hub/models--owner--tiny/" + path); }

 private:
  void serve();
  std::string answer(const std::string& request);
  std::string answer_as_store(const std::string& method, std::string bytes, std::size_t asked);
  std::string digest_of(const std::string& file, const std::string& bytes) const;

  std::string folder_;
  Scratch home_;
  int socket_;
  std::list<Variable> variables_;
  std::mutex mutex_;
  Conduct conduct_;
  std::string requests_;
  std::thread thread_;
};

}  // namespace asr::test
