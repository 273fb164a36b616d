// A character map is the size of a trie in bytes, the trie, and then the replacements, each ending in a zero
// byte. The trie is a double array in the format of the darts-clone library.

#include "parakeet/character_map.h"

#include <cstring>
#include <optional>
#include <utility>

#include "asr/core/base64.h"

namespace asr::parakeet {
namespace {

// Follows every path that a lookup can take, a byte at a time.
bool is_safe_trie(const std::vector<std::uint32_t>& units, std::size_t replacement_bytes) {
  constexpr int longest_key = 32;  // SentencePiece has room for this many matches at one place.
  constexpr std::uint32_t label_bits = 0x800000FFU;
  constexpr std::uint32_t leaf_bit = 0x100U;
  const auto children_of = [&](std::uint32_t node) {
    return node ^ ((units[node] >> 10U) << ((units[node] & 0x200U) >> 6U));
  };
  // Nodes share their children, so each level lists a set of children only once.
  std::vector<int> last_depth(units.size(), -1);
  std::vector<std::uint32_t> level{children_of(0)};
  if ((level[0] | 0xFFU) >= units.size()) return false;
  for (int depth = 0; depth <= longest_key && !level.empty(); ++depth) {
    for (const std::uint32_t base : std::exchange(level, {})) {
      for (std::uint32_t label = 0; label <= 0xFFU; ++label) {
        const std::uint32_t node = base ^ label;
        if ((units[node] & label_bits) != label) continue;
        const std::uint32_t children = children_of(node);
        if ((children | 0xFFU) >= units.size()) return false;
        if ((units[node] & leaf_bit) != 0 && (units[children] & 0x7FFFFFFFU) >= replacement_bytes)
          return false;
        if (std::exchange(last_depth[children], depth) != depth) level.push_back(children);
      }
    }
  }
  return level.empty();
}

bool is_safe_map(std::string_view map) {
  std::uint32_t trie_bytes = 0;
  if (map.size() <= sizeof(trie_bytes) || map.back() != '\0') return false;
  std::memcpy(&trie_bytes, map.data(), sizeof(trie_bytes));
  map.remove_prefix(sizeof(trie_bytes));
  if (trie_bytes == 0 || trie_bytes % sizeof(std::uint32_t) != 0 || trie_bytes >= map.size()) return false;
  std::vector<std::uint32_t> units(trie_bytes / sizeof(std::uint32_t));
  std::memcpy(units.data(), map.data(), trie_bytes);
  return is_safe_trie(units, map.size() - trie_bytes);
}

}  // namespace

std::string read_character_map(const hub::JsonValue& base64) {
  const std::optional<std::string> map = from_base64(base64.text());
  if (!map || (!map->empty() && !is_safe_map(*map))) base64.reject("is damaged", "copy the tokenizer again");
  return *map;
}

}  // namespace asr::parakeet
