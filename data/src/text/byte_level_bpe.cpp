#include "asr/data/byte_level_bpe.h"

#include <utf8proc.h>

#include <algorithm>
#include <queue>
#include <unordered_map>

#include "asr/core/check.h"
#include "asr/data/text.h"

namespace asr {
namespace {

// In the printable form, a visible Latin-1 character stands for its own byte, and the other bytes are
// numbered from U+0100. Returns the byte for each code point, or -1.
std::vector<int> bytes_by_code_point() {
  std::vector<int> bytes(256, -1);
  for (int byte = 0; byte < 256; ++byte) {
    if ((byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD)) {
      bytes[byte] = byte;
    } else {
      bytes.push_back(byte);
    }
  }
  return bytes;
}

enum class CharacterKind : std::uint8_t { space, letter, number, other };

CharacterKind kind_of(char32_t character) {
  if ((character >= '\t' && character <= '\r') || character == 0x85) return CharacterKind::space;
  const char major = utf8proc_category_string(static_cast<utf8proc_int32_t>(character))[0];
  if (major == 'Z') return CharacterKind::space;
  if (major == 'L') return CharacterKind::letter;
  return major == 'N' ? CharacterKind::number : CharacterKind::other;
}

// The length of the text's first word, by GPT-2's pre-tokenizer. No token crosses the end of such a word.
std::size_t first_word_length(std::u32string_view text) {
  for (const std::u32string_view ending : {U"'s", U"'t", U"'re", U"'ve", U"'m", U"'ll", U"'d"}) {
    if (text.starts_with(ending)) return ending.size();
  }
  std::size_t end = text.size() > 1 && text[0] == ' ' ? 1 : 0;
  const CharacterKind kind = kind_of(text[end]);
  while (end < text.size() && kind_of(text[end]) == kind) ++end;
  // A run of white space leaves its last character for the next word.
  return kind == CharacterKind::space && end > 1 && end < text.size() ? end - 1 : end;
}

std::uint64_t pair_key(std::int32_t left, std::int32_t right) {
  return (static_cast<std::uint64_t>(left) << 32U) | static_cast<std::uint32_t>(right);
}

}  // namespace

struct ByteLevelBpe::Tables {
  struct Joined {
    std::int32_t rank;
    std::int32_t token;
  };

  std::vector<std::string> tokens;
  std::vector<Merge> merges;
  std::vector<std::string> spellings;
  std::array<std::int32_t, 256> of_byte{};
  std::unordered_map<std::uint64_t, Joined> of_pair;

  // The word is a linked list of tokens, and a queue holds its possible merges, the best and leftmost first.
  void append_word(std::string_view word, std::vector<std::int32_t>& ids) const {
    struct Link {
      std::int32_t token;  // -1 once it is merged into the part before it
      Index previous;
      Index next;
    };
    const Index count = std::ssize(word);
    std::vector<Link> parts(count);
    for (Index i = 0; i < count; ++i) parts[i] = {of_byte[static_cast<unsigned char>(word[i])], i - 1, i + 1};
    const auto merge_at = [&](Index i) -> const Joined* {
      if (i < 0 || parts[i].token < 0 || parts[i].next == count) return nullptr;
      const auto found = of_pair.find(pair_key(parts[i].token, parts[parts[i].next].token));
      return found != of_pair.end() ? &found->second : nullptr;
    };
    using Candidate = std::pair<std::int32_t, Index>;
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
    const auto consider = [&](Index i) {
      if (const Joined* joined = merge_at(i)) queue.emplace(joined->rank, i);
    };
    for (Index i = 0; i < count; ++i) consider(i);
    while (!queue.empty()) {
      const auto [rank, i] = queue.top();
      queue.pop();
      const Joined* joined = merge_at(i);
      if (joined == nullptr || joined->rank != rank) continue;
      Link& right = parts[parts[i].next];
      parts[i] = {joined->token, parts[i].previous, right.next};
      right.token = -1;
      if (right.next < count) parts[right.next].previous = i;
      consider(parts[i].previous);
      consider(i);
    }
    for (Index i = 0; i < count; i = parts[i].next) ids.push_back(parts[i].token);
  }
};

ByteLevelBpe::ByteLevelBpe(std::vector<std::string> tokens, std::vector<Merge> merges) {
  const auto tables = std::make_shared<Tables>(Tables{std::move(tokens), std::move(merges)});
  const std::vector<int> bytes = bytes_by_code_point();
  for (const std::string& token : tables->tokens) {
    std::string& spelling = tables->spellings.emplace_back();
    for (const char32_t character : decode_utf8(token)) {
      require(character < bytes.size() && bytes[character] >= 0, "the token \"{}\" is not byte-level", token);
      spelling += static_cast<char>(bytes[character]);
    }
  }
  const auto count = static_cast<std::int32_t>(tables->spellings.size());
  std::unordered_map<std::string_view, std::int32_t> ids(count);
  for (std::int32_t id = 0; id < count; ++id) ids.emplace(tables->spellings[id], id);
  for (int byte = 0; byte < 256; ++byte) {
    const auto found = ids.find(std::string(1, static_cast<char>(byte)));
    require(found != ids.end(), "the byte {} has no token", byte);
    tables->of_byte[byte] = found->second;
  }
  tables->of_pair.reserve(tables->merges.size());
  for (std::int32_t rank = 0; rank < std::ssize(tables->merges); ++rank) {
    const auto [left, right] = tables->merges[rank];
    const bool are_tokens = std::min(left, right) >= 0 && std::max(left, right) < count;
    const auto found = are_tokens ? ids.find(tables->spellings[left] + tables->spellings[right]) : ids.end();
    require(found != ids.end(), "merge {} makes no token", rank + 1);
    tables->of_pair.emplace(pair_key(left, right), Tables::Joined{rank, found->second});
  }
  tables_ = tables;
}

const std::vector<std::string>& ByteLevelBpe::tokens() const { return tables_->tokens; }

const std::vector<ByteLevelBpe::Merge>& ByteLevelBpe::merges() const { return tables_->merges; }

const std::vector<std::string>& ByteLevelBpe::spellings() const { return tables_->spellings; }

std::vector<std::int32_t> ByteLevelBpe::encode(std::string_view text) const {
  const std::u32string characters = decode_utf8(text);
  std::vector<std::int32_t> ids;
  for (std::u32string_view rest = characters; !rest.empty();) {
    const std::size_t length = first_word_length(rest);
    tables_->append_word(encode_utf8(rest.substr(0, length)), ids);
    rest.remove_prefix(length);
  }
  return ids;
}

}  // namespace asr
