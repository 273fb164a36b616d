#pragma once

#include <list>
#include <mutex>
#include <thread>

#include "support/files.h"
#include "support/process.h"

namespace asr::test {

/// A stand-in for the Hugging Face hub on loopback, with one model, "owner/tiny". While it lives, programs
/// use it and an empty cache. As on the real one, weights are described by a redirect.
class Hub {
 public:
  static constexpr std::string_view commit = "0123456789abcdef0123456789abcdef01234567";

  struct Conduct {
    std::size_t most_bytes = std::string::npos;  ///< Of weights, in one answer.
    int answers = 1000;                          ///< With weights, before it gives only errors.
    bool honours_ranges = true;
    bool corrupts = false;
    bool explains = true;  ///< That a file is absent, as the hub does and a proxy does not.
    std::string token;     ///< Required, if given.
    int rate_limited = 0;  ///< So many requests get status 429 first.
  };

  explicit Hub(std::string folder);
  Hub(const Hub&) = delete;
  Hub& operator=(const Hub&) = delete;
  ~Hub();

  void behave(const Conduct& conduct);
  /// Since the last call, a line each: "GET model.safetensors from 100".
  std::string requests();
  /// A path in the model's folder of the cache.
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
