#pragma once

// KenLM's binary format, version 5: hash tables ("probing"), or a bit-packed trie that may have quantised
// values and compressed pointers.

#include <memory>
#include <vector>

#include "asr/decoder/ngram_trie.h"
#include "lm/mapped_bytes.h"

namespace asr::kenlm {

constexpr std::string_view magic = "mmap lm http://kheafield.com/code";

enum class Type : std::uint8_t {
  probing,
  rest_probing,
  trie,
  quantized_trie,
  array_trie,
  quantized_array_trie
};

struct Header {
  Type type = Type::trie;
  bool has_words = false;  ///< Their spellings follow the model.
  float buckets_per_entry = 1.5;
  std::vector<std::uint64_t> counts;  ///< By order.

  static Header read(const MappedBytes& file);
  /// With its padding.
  std::string bytes() const;
};

/// A model that reads its file in place.
struct Binary {
  std::unique_ptr<const NgramModel> model;
  std::uint64_t end;  ///< The offset after its last byte.
};

Binary open_probing(const MappedBytes& file, const Header& header);
Binary open_trie(const MappedBytes& file, const Header& header);

/// A whole file of the plain trie type, without spellings.
std::string pack_trie(const NgramTrie& model);

}  // namespace asr::kenlm
