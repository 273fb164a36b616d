#include "hub/digest.h"

#include <sha1.h>
#include <sha2.h>

#include <array>
#include <cstdint>

namespace asr::hub {
namespace {

const std::uint8_t* octets_of(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

}  // namespace

bool is_digest(std::string_view name) {
  return (name.size() == 40 || name.size() == 64) &&
         name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool has_digest(std::string_view bytes, std::string_view digest) {
  std::array<char, SHA256_DIGEST_STRING_LENGTH> found{};
  if (digest.size() == 64) return SHA256Data(octets_of(bytes), bytes.size(), found.data()) == digest;
  const std::string header = "blob " + std::to_string(bytes.size()) + '\0';
  SHA1_CTX state;
  SHA1Init(&state);
  SHA1Update(&state, octets_of(header), header.size());
  if (!bytes.empty()) SHA1Update(&state, octets_of(bytes), bytes.size());
  return SHA1End(&state, found.data()) == digest;
}

}  // namespace asr::hub
