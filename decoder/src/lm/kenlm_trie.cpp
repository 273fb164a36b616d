#include <algorithm>
#include <cmath>
#include <utility>

#include "asr/core/units.h"
#include "lm/kenlm.h"

namespace asr::kenlm {
namespace {

constexpr std::uint32_t sign_bit = 1U << 31U;

std::uint64_t bits_for(std::uint64_t value) { return std::bit_width(value); }

// The layout of the bit-packed n-gram records of one order above the first. A record holds a word, a
// probability, a back-off and a child pointer, in that order.
struct Records {
  std::uint64_t count = 0;
  std::uint64_t word_bits = 0;
  // An unquantised probability is a float without its sign bit. A quantised one comes after the back-off.
  std::uint64_t probability_bits = 31;
  std::uint64_t backoff_bits = 0;
  std::uint64_t child_bits = 0;

  std::uint64_t offset = 0;
  // The file offsets of the quantisation tables for probabilities and back-offs, or 0 if there are none.
  std::uint64_t probabilities = 0;
  std::uint64_t backoffs = 0;
  // For pointer compression: the file offset of a table that maps each value of the child pointers' high bits
  // to the first record that has it.
  std::uint64_t high_bits = 0;
  std::uint64_t high_values = 0;

  static Records plain(const Header& header, std::size_t index) {
    const bool top = index + 1 == header.counts.size();
    return {.count = header.counts[index],
            .word_bits = bits_for(header.counts[0]),
            .backoff_bits = top ? 0U : 32U,
            .child_bits = top ? 0 : bits_for(header.counts[index + 1])};
  }

  std::uint64_t width() const { return word_bits + probability_bits + backoff_bits + child_bits; }
  std::uint64_t bytes() const { return divide_up<std::uint64_t>((count + 1) * width(), 8) + 8; }
};

struct Unigram {
  float probability;
  float backoff;
  std::uint64_t children;
};

// Binary search: returns the first index in [begin, end) for which `before` is false.
std::uint64_t first_not(std::uint64_t begin, std::uint64_t end, const auto& before) {
  while (begin < end) {
    const std::uint64_t middle = begin + ((end - begin) / 2);
    if (before(middle)) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

class Trie final : public NgramModel {
 public:
  Trie(MappedBytes file, const Header& header) : file_(std::move(file)), end_(header.bytes().size()) {
    const std::vector<std::uint64_t>& counts = header.counts;
    known_words_ = file_.read<std::uint64_t>(take(8));
    file_.require_intact(known_words_ <= counts[0], "vocabulary");
    hashes_ = take(8 * counts[0]);
    for (std::size_t index = 1; index < counts.size(); ++index)
      levels_.push_back(Records::plain(header, index));
    if (header.type == Type::quantized_trie || header.type == Type::quantized_array_trie) take_quantizer();
    unigrams_ = take(sizeof(Unigram) * (counts[0] + 2));
    for (std::size_t index = 0; index < levels_.size(); ++index) {
      if (header.type >= Type::array_trie && index + 1 < levels_.size())
        take_high_bits(levels_[index], levels_[index + 1].count);
      levels_[index].offset = take(levels_[index].bytes());
    }
  }

  std::uint64_t end() const { return end_; }
  int order() const override { return static_cast<int>(levels_.size() + 1); }

  WordId find(std::string_view word) const override {
    const std::uint64_t hash = hash_word(word);
    const auto hash_at = [&](std::uint64_t i) { return file_.read<std::uint64_t>(hashes_ + (8 * i)); };
    const std::uint64_t place =
        first_not(0, known_words_, [&](std::uint64_t i) { return hash_at(i) < hash; });
    return place < known_words_ && hash_at(place) == hash ? static_cast<WordId>(place + 1) : unknown_word;
  }

 private:
  // Consumes the next `bytes` bytes of the file, and returns their offset.
  std::uint64_t take(std::uint64_t bytes) {
    return std::exchange(end_, end_ + file_.view(end_, bytes).size());
  }

  void take_quantizer() {
    const auto [version, probability_bits, backoff_bits] = file_.read<std::array<std::uint8_t, 3>>(take(8));
    file_.require_intact(version == 2 && probability_bits <= 25 && backoff_bits <= 25, "quantiser");
    for (Records& level : levels_) {
      level.probability_bits = probability_bits;
      level.probabilities = take(sizeof(float) << probability_bits);
      if (&level == &levels_.back()) break;
      level.backoff_bits = backoff_bits;
      level.backoffs = take(sizeof(float) << backoff_bits);
    }
  }

  // Reads the layout of compressed child pointers. KenLM moves as many high bits from each record to a table
  // as saves the most space.
  void take_high_bits(Records& level, std::uint64_t children) {
    const auto [version, limit] = file_.read<std::array<std::uint8_t, 2>>(end_);
    file_.require_intact(version == 0, "pointer tables");
    const std::uint64_t all = level.child_bits;
    const auto cost = [&](std::uint64_t moved) {
      return static_cast<std::int64_t>((64 * (children >> (all - moved))) - ((level.count + 1) * moved));
    };
    std::uint64_t best = 0;
    for (std::uint64_t moved = 1; moved <= std::min<std::uint64_t>(all, limit); ++moved) {
      if (cost(moved) < cost(best)) best = moved;
    }
    level.child_bits = all - best;
    level.high_values = (children >> level.child_bits) + 1;
    level.high_bits = round_up<std::uint64_t>(take((8 * level.high_values) + 15), 8) + 8;
  }

  std::uint64_t field(const Records& level, std::uint64_t record, std::uint64_t skipped,
                      std::uint64_t bits) const {
    const std::uint64_t first = (record * level.width()) + skipped;
    return (file_.read<std::uint64_t>(level.offset + (first / 8)) >> (first % 8)) &
           ((std::uint64_t{1} << bits) - 1);
  }

  Entry entry_of(const Records& level, std::uint64_t record) const {
    const std::uint64_t start = level.word_bits;
    if (level.probabilities == 0) {
      return {std::bit_cast<float>(static_cast<std::uint32_t>(field(level, record, start, 31)) | sign_bit),
              std::bit_cast<float>(
                  static_cast<std::uint32_t>(field(level, record, start + 31, level.backoff_bits)))};
    }
    return {file_.read<float>(level.probabilities +
                              (4 * field(level, record, start + level.backoff_bits, level.probability_bits))),
            level.backoffs == 0
                ? 0
                : file_.read<float>(level.backoffs + (4 * field(level, record, start, level.backoff_bits)))};
  }

  std::uint64_t first_child(const Records& level, std::uint64_t record) const {
    const auto begun = [&](std::uint64_t i) {
      return file_.read<std::uint64_t>(level.high_bits + (8 * i)) <= record;
    };
    const std::uint64_t high = first_not(1, level.high_values, begun) - 1;
    return (high << level.child_bits) |
           field(level, record, level.width() - level.child_bits, level.child_bits);
  }

  // Returns the record of `word` in [begin, end), or `end` if it is absent. It uses interpolation search,
  // since word ids follow hashes and so are evenly spread.
  std::uint64_t find_sibling(const Records& level, std::uint64_t begin, const std::uint64_t end,
                             WordId word) const {
    std::uint64_t lowest = 0;
    std::uint64_t highest = std::max<std::uint64_t>(known_words_, word);
    for (std::uint64_t stop = end; begin < stop;) {
      const std::uint64_t guess = begin + ((word - lowest) * (stop - begin) / (highest - lowest + 1));
      const std::uint64_t seen = field(level, guess, 0, level.word_bits);
      if (seen == word) return guess;
      if (seen < word) {
        begin = guess + 1;
        lowest = seen + 1;
      } else {
        stop = guess;
        highest = seen - 1;
      }
    }
    return end;
  }

  int descend(std::span<const WordId> reversed, std::span<Entry> entries) const override {
    const auto [own, next] = file_.read<std::array<Unigram, 2>>(unigrams_ + (sizeof(Unigram) * reversed[0]));
    entries[0] = {own.probability, own.backoff};
    std::uint64_t begin = own.children;
    std::uint64_t end = next.children;
    for (std::size_t found = 1;; ++found) {
      file_.require_intact(std::isfinite(entries[found - 1].backoff) && entries[found - 1].probability < 1,
                           "scores");
      if (found == reversed.size()) return static_cast<int>(found);
      const Records& level = levels_[found - 1];
      file_.require_intact(begin <= end && end <= level.count, "pointers");
      const std::uint64_t record = find_sibling(level, begin, end, reversed[found]);
      if (record == end) return static_cast<int>(found);
      entries[found] = entry_of(level, record);
      if (found + 1 == reversed.size()) continue;
      begin = first_child(level, record);
      end = first_child(level, record + 1);
    }
  }

  MappedBytes file_;
  std::uint64_t end_;
  std::uint64_t known_words_ = 0;
  std::uint64_t hashes_ = 0;
  std::uint64_t unigrams_ = 0;
  std::vector<Records> levels_;  // The record layout of each order, starting with the bigrams.
};

// Replaces a back-off of -0 with +0, because KenLM takes -0 to mean that no longer n-gram extends this one.
float unsigned_zero(float backoff) { return backoff == 0 ? 0.0F : backoff; }

void pack_records(const NgramTrie::Level& level, const Records& layout, std::string& bytes) {
  std::uint64_t bit = 8 * bytes.size();
  bytes.resize(bytes.size() + layout.bytes());
  const auto put = [&](std::uint64_t value, std::uint64_t bits) {
    std::uint64_t window = 0;
    std::memcpy(&window, &bytes[bit / 8], sizeof window);
    window |= (value & ((std::uint64_t{1} << bits) - 1)) << (bit % 8);
    std::memcpy(&bytes[bit / 8], &window, sizeof window);
    bit += bits;
  };
  for (std::size_t node = 0; node <= level.size(); ++node) {
    // An extra sentinel record marks the end of the last record's children.
    const bool real = node < level.size();
    put(real ? level.words[node] : 0, layout.word_bits);
    put(real ? std::bit_cast<std::uint32_t>(level.probabilities[node]) : 0, layout.probability_bits);
    put(real ? std::bit_cast<std::uint32_t>(unsigned_zero(level.backoffs[node])) : 0, layout.backoff_bits);
    if (layout.child_bits > 0) put(level.children[node], layout.child_bits);
  }
}

}  // namespace

Binary open_trie(const MappedBytes& file, const Header& header) {
  auto model = std::make_unique<Trie>(file, header);
  const std::uint64_t end = model->end();
  return {std::move(model), end};
}

std::string pack_trie(const NgramTrie& model) {
  require(model.order() >= 2, ErrorKind::unsupported, "a unigram language model can only be written as ARPA");
  Header header;
  for (const NgramTrie::Level& level : model.levels) header.counts.push_back(level.size());
  std::string bytes = header.bytes();
  append_bytes(bytes, std::uint64_t{model.hashes().size()});
  for (const std::uint64_t hash : model.hashes()) append_bytes(bytes, hash);
  append_bytes(bytes, std::uint64_t{0});

  const NgramTrie::Level& words = model.levels[0];
  for (std::size_t id = 0; id < words.size(); ++id)
    append_bytes(bytes,
                 Unigram{words.probabilities[id], unsigned_zero(words.backoffs[id]), words.children[id]});
  append_bytes(bytes, std::array{Unigram{0, 0, words.children.back()}, Unigram{}});
  for (std::size_t index = 1; index < model.levels.size(); ++index)
    pack_records(model.levels[index], Records::plain(header, index), bytes);
  return bytes;
}

}  // namespace asr::kenlm
