#include "hub/environment.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

namespace asr::hub {

namespace fs = std::filesystem;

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

std::string certificates() { return setting({"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}); }

}  // namespace asr::hub
