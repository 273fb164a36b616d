#pragma once

// KenLM's binary format, version 5. A model is either hash tables ("probing"), or a bit-packed trie that may
// have quantised values and compressed pointers.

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
  bool has_words = false;  ///< True if the word strings are stored after the n-grams.
  float buckets_per_entry = 1.5;
  std::vector<std::uint64_t> counts;  ///< The number of n-grams of each order.

  static Header read(const MappedBytes& file);
  /// Serialises the header, including its padding.
  std::string bytes() const;
};

/// A KenLM model that is queried directly from its memory-mapped file.
struct Binary {
  std::unique_ptr<const NgramModel> model;
  std::uint64_t end;  ///< The file offset just past the model's last byte.
};

Binary open_probing(const MappedBytes& file, const Header& header);
Binary open_trie(const MappedBytes& file, const Header& header);

/// Serialises a model as a whole KenLM binary of the unquantised trie type, without word strings.
std::string pack_trie(const NgramTrie& model);

}  // namespace asr::kenlm
