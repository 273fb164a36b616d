#include "hub/http.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <memory>

#include "asr/core/check.h"
#include "asr/core/parse.h"
#include "asr/core/shared_library.h"

namespace asr::hub {
namespace {

// libcurl is loaded on first use, because it depends on thirty libraries that would slow every program start.
struct Curl {
  Curl() { global_init(CURL_GLOBAL_DEFAULT); }

  static SharedLibrary open() {
    std::string reason;
    // The last is the wheel's copy. The system's comes first, since it gets security updates.
    for (const char* name : {"libcurl.so.4", "libcurl-gnutls.so.4", "libasr_curl.so"}) {
      if (const auto loaded = SharedLibrary::load(name, reason)) return *loaded;
    }
    fail(ErrorKind::unsupported,
         "cannot download without libcurl ({}); install the package libcurl4, or give the model's folder",
         reason);
  }

  SharedLibrary library = open();
  decltype(&curl_global_init) global_init = library.function<decltype(curl_global_init)>("curl_global_init");
  decltype(&curl_easy_init) easy_init = library.function<decltype(curl_easy_init)>("curl_easy_init");
  decltype(&curl_easy_setopt) easy_setopt = library.function<decltype(curl_easy_setopt)>("curl_easy_setopt");
  decltype(&curl_easy_perform) easy_perform =
      library.function<decltype(curl_easy_perform)>("curl_easy_perform");
  decltype(&curl_easy_strerror) easy_strerror =
      library.function<decltype(curl_easy_strerror)>("curl_easy_strerror");
  decltype(&curl_easy_cleanup) easy_cleanup =
      library.function<decltype(curl_easy_cleanup)>("curl_easy_cleanup");
};

const Curl& curl() {
  static const Curl loaded;
  return loaded;
}

class Exchange {
 public:
  explicit Exchange(const Request& request) {
    if (!handle_) throw std::bad_alloc();
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_USERAGENT, "asr");
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, request.timeout_seconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, request.timeout_seconds);
    set(CURLOPT_ERRORBUFFER, message_.data());
    set(CURLOPT_HEADERFUNCTION, on_bytes<&Exchange::add_header>);
    set(CURLOPT_HEADERDATA, this);
    if (!request.certificates.empty()) set(CURLOPT_CAINFO, request.certificates.c_str());
    if (request.token.empty()) return;
    set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(CURLOPT_XOAUTH2_BEARER, request.token.c_str());
  }

  Response head() {
    set(CURLOPT_NOBODY, 1L);
    return perform();
  }

  Response get(std::int64_t offset, const FunctionRef<void(std::int64_t, std::string_view)>& take) {
    offset_ = offset;
    take_ = &take;
    if (offset > 0) set(CURLOPT_RANGE, fmt::format("{}-", offset).c_str());
    set(CURLOPT_WRITEFUNCTION, on_bytes<&Exchange::add_body>);
    set(CURLOPT_WRITEDATA, this);
    return perform();
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    const CURLcode code = curl().easy_setopt(handle_.get(), option, value);
    require(code == CURLE_OK, ErrorKind::unsupported,
            "libcurl refused a setting ({}); install a newer version of it", curl().easy_strerror(code));
  }

  // An exception must not unwind through libcurl's C code, so it is stored here and rethrown by `perform`.
  template <auto method>
  static std::size_t on_bytes(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    auto& exchange = *static_cast<Exchange*>(self);
    try {
      (exchange.*method)({bytes, count});
      return count;
    } catch (...) {
      exchange.thrown_ = std::current_exception();
      return 0;
    }
  }

  void add_header(std::string_view line) {
    line = line.substr(0, line.find_first_of("\r\n"));
    if (line.starts_with("HTTP/")) {
      const double status = to_number(line.substr(line.find(' ') + 1, 3));
      response_.status = status > 0 ? static_cast<long>(status) : 0;
      std::erase_if(response_.headers, [](const auto& header) { return !header.first.starts_with("x-"); });
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      std::string name(line.substr(0, colon));
      std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
      response_.headers.emplace(name, trimmed(line.substr(colon + 1)));
    }
  }

  void add_body(std::string_view bytes) {
    if (response_.status != 200 && response_.status != 206) return;
    (*take_)((response_.status == 206 ? offset_ : 0) + received_, bytes);
    received_ += std::ssize(bytes);
  }

  Response perform() {
    const CURLcode code = curl().easy_perform(handle_.get());
    if (thrown_) std::rethrow_exception(thrown_);
    if (code != CURLE_OK)
      response_.failure = message_[0] != '\0' ? message_.data() : curl().easy_strerror(code);
    response_.failed_permanently = response_.status == 0 && code != CURLE_OPERATION_TIMEDOUT &&
                                   code != CURLE_GOT_NOTHING && code != CURLE_RECV_ERROR &&
                                   code != CURLE_SEND_ERROR;
    response_.could_not_connect =
        response_.status == 0 && (code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_RESOLVE_PROXY ||
                                  code == CURLE_COULDNT_CONNECT || code == CURLE_OPERATION_TIMEDOUT);
    return response_;
  }

  std::array<char, CURL_ERROR_SIZE> message_{};
  Response response_;
  const FunctionRef<void(std::int64_t, std::string_view)>* take_ = nullptr;
  std::int64_t offset_ = 0;
  std::int64_t received_ = 0;
  std::exception_ptr thrown_;
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl().easy_init(), curl().easy_cleanup};
};

}  // namespace

std::string Response::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

Response head(const Request& request) { return Exchange(request).head(); }

Response get(const Request& request, std::int64_t offset,
             FunctionRef<void(std::int64_t, std::string_view)> take) {
  return Exchange(request).get(offset, take);
}

}  // namespace asr::hub
