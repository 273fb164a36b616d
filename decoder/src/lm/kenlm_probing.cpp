#include <cmath>
#include <optional>

#include "lm/kenlm.h"

namespace asr::kenlm {
namespace {

class Probing final : public NgramModel {
 public:
  Probing(MappedBytes file, const Header& header)
      : file_(std::move(file)), words_(header.counts[0] + 1), end_(header.bytes().size() + 8) {
    file_.require_intact(header.buckets_per_entry >= 1 && header.buckets_per_entry < 1000, "header");
    const auto add_table = [&](std::uint64_t entries, std::uint64_t entry_bytes) {
      const auto wanted = static_cast<std::uint64_t>(header.buckets_per_entry * static_cast<float>(entries));
      tables_.push_back({end_, std::max(entries + 1, wanted), entry_bytes});
      end_ += file_.view(end_, std::min(tables_.back().buckets, file_.size()) * entry_bytes).size();
    };
    add_table(header.counts[0], 12);
    unigrams_ = end_;
    end_ += words_ * sizeof(Entry);
    for (std::size_t index = 1; index < header.counts.size(); ++index)
      add_table(header.counts[index], index + 1 < header.counts.size() ? 16 : 12);
  }

  std::uint64_t end() const { return end_; }
  int order() const override { return static_cast<int>(tables_.size()); }

  WordId find(std::string_view word) const override {
    const std::optional<std::uint64_t> value = look_up(tables_[0], hash_word(word));
    const WordId id = value ? file_.read<WordId>(*value) : unknown_word;
    file_.require_intact(id < words_, "vocabulary");
    return id;
  }

 private:
  // A linear-probing hash table. Each bucket is a 64-bit key (0 if the bucket is empty), followed by a value.
  struct Table {
    std::uint64_t offset;
    std::uint64_t buckets;
    std::uint64_t bucket_bytes;
  };

  // Returns the file offset of the key's value, or nullopt if the key is absent.
  std::optional<std::uint64_t> look_up(const Table& table, std::uint64_t key) const {
    for (std::uint64_t bucket = key % table.buckets, tried = 0;; ++tried) {
      file_.require_intact(tried < table.buckets, "hash tables");
      const std::uint64_t offset = table.offset + (bucket * table.bucket_bytes);
      const auto stored = file_.read<std::uint64_t>(offset);
      if (stored == 0) return std::nullopt;
      if (stored == key) return offset + sizeof key;
      if (++bucket == table.buckets) bucket = 0;
    }
  }

  int descend(std::span<const WordId> reversed, std::span<Entry> entries) const override {
    std::uint64_t key = reversed[0];
    std::size_t found = 0;
    for (std::optional value = unigrams_ + (key * sizeof(Entry)); value;) {
      // KenLM uses the sign bit of a log-probability as a flag, so the sign is restored here.
      entries[found] = {-std::abs(file_.read<float>(*value)),
                        found + 1 < tables_.size() ? file_.read<float>(*value + 4) : 0};
      file_.require_intact(std::isfinite(entries[found].backoff) && !std::isnan(entries[found].probability),
                           "scores");
      if (++found == reversed.size()) break;
      key = (key * 8978948897894561157U) ^ ((std::uint64_t{reversed[found]} + 1) * 17894857484156487943U);
      value = look_up(tables_[found], key);
    }
    return static_cast<int>(found);
  }

  MappedBytes file_;
  std::uint64_t words_;
  std::uint64_t end_;
  std::uint64_t unigrams_ = 0;
  // The hash table of the vocabulary, followed by one for each order from the bigrams up.
  std::vector<Table> tables_;
};

}  // namespace

Binary open_probing(const MappedBytes& file, const Header& header) {
  auto model = std::make_unique<Probing>(file, header);
  const std::uint64_t end = model->end();
  return {std::move(model), end};
}

}  // namespace asr::kenlm
