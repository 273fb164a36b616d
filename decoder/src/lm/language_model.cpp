#include "asr/decoder/language_model.h"

#include <algorithm>
#include <fstream>

#include "asr/core/checksum.h"
#include "asr/core/output_file.h"
#include "asr/core/units.h"
#include "asr/decoder/arpa.h"
#include "asr/decoder/search_options.h"
#include "lm/kenlm.h"
#include "lm/scorer_package.h"
#include "lm/tuned_weights.h"

namespace asr {
namespace {

// The header that follows the n-grams of a compact file, at the next multiple of 16 bytes. The lexicon's
// nodes come after it.
struct Appendix {
  static constexpr std::array<char, 8> magic{'a', 's', 'r', '-', 'l', 'm'};

  std::array<char, 8> mark = magic;
  std::uint32_t version = LanguageModel::format_version;
  std::uint16_t tuned = 0;
  std::uint16_t closed = 0;
  LmWeights weights{0, 0};
  std::uint64_t nodes = 0;

  static std::uint64_t offset(std::uint64_t ngram_bytes) { return round_up<std::uint64_t>(ngram_bytes, 16); }
};

void add_entry(std::vector<Lexicon::Entry>& entries, const NgramModel& model, std::string_view spelling) {
  const WordId word = model.find(spelling);
  if (word == unknown_word || spelling == start_mark || spelling == end_mark) return;
  History none;
  entries.push_back({std::string(spelling), word, model.score(none, word)});
}

template <class Spellings>
Lexicon lexicon_of(const NgramModel& model, const Spellings& spellings) {
  std::vector<Lexicon::Entry> entries;
  for (const std::string_view spelling : spellings) add_entry(entries, model, spelling);
  return Lexicon(std::move(entries));
}

kenlm::Binary open_kenlm(const MappedBytes& file, const kenlm::Header& header) {
  return header.type == kenlm::Type::probing ? kenlm::open_probing(file, header)
                                             : kenlm::open_trie(file, header);
}

// A compact file ends with this marker, followed by the checksum of everything before the marker.
constexpr std::string_view checksum_mark = "asr-xxh3";
constexpr std::size_t trailer_bytes = checksum_mark.size() + 16;

bool has_trailer(const MappedBytes& file) {
  return file.size() > trailer_bytes && file.rest(file.size() - trailer_bytes).starts_with(checksum_mark);
}

void write_with_trailer(const std::filesystem::path& path, std::vector<std::string_view> parts) {
  const std::string trailer = std::string(checksum_mark) + checksum_of(parts);
  parts.emplace_back(trailer);
  replace_file(path, parts);
}

// Returns a file's first 64 bytes, or an empty string for a pipe, which cannot be read twice.
std::string start_of(const std::filesystem::path& path) {
  if (!std::filesystem::is_regular_file(path)) return {};
  std::string start(64, '\0');
  start.resize(std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
  return start;
}

}  // namespace

bool LanguageModel::is_binary(const std::filesystem::path& path) {
  return start_of(path).starts_with(kenlm::magic);
}

LanguageModel::LanguageModel(const std::filesystem::path& path)
    : path_(path), fingerprint_(fingerprint_of(path)) {
  const std::string start = start_of(path);
  require(!start.starts_with("version https://git-lfs"),
          "{}: is only a Git LFS pointer to the model; run git lfs pull", path.string());
  if (is_binary(path)) {
    open_binary(MappedBytes(path));
  } else {
    require(
        start.find('\0') == std::string::npos || start.starts_with("\x1F\x8B") || start[0] == '\xFF' ||
            start[0] == '\xFE',
        "{}: this is no ARPA file, KenLM binary or scorer; give one of those, or a compact language model",
        path.string());
    auto model = std::make_unique<NgramTrie>(read_arpa(path));
    spellings_.assign(model->words().begin(), model->words().end());
    ngrams_ = std::move(model);
  }
  if (format_ == Format::compact) return;
  if (const std::optional<Tuned> tuned = read_tuned_weights(path)) {
    weights_ = tuned->weights;
    closed_ = tuned->closed;
  }
}

void LanguageModel::open_binary(const MappedBytes& file) {
  if (has_trailer(file)) {
    const std::uint64_t covered = file.size() - trailer_bytes;
    file.require_intact(checksum_of(file.view(0, covered)) == file.rest(covered + checksum_mark.size()),
                        "contents, as its checksum shows");
  }
  const kenlm::Header header = kenlm::Header::read(file);
  auto [model, end] = open_kenlm(file, header);
  ngrams_ = std::move(model);
  format_ = Format::kenlm;
  file.require_intact(ngrams_->find(start_mark) != unknown_word && ngrams_->find(end_mark) != unknown_word,
                      "vocabulary");

  // A probing model's word count omits <unk> if its ARPA file did, but <unk> is always the first word string.
  // So there may be one more string than the count says.
  const auto more_words = [&](std::string_view rest) {
    return spellings_.size() < header.counts[0] || (spellings_.size() == header.counts[0] && !rest.empty() &&
                                                    !rest.starts_with(ScorerPackage::magic));
  };
  for (std::string_view rest = file.rest(end); header.has_words && more_words(rest);) {
    spellings_.push_back(rest.substr(0, rest.find('\0')));
    end += file.view(end, spellings_.back().size() + 1).size();
    rest = file.rest(end);
  }
  if (file.rest(end).starts_with(ScorerPackage::magic)) {
    format_ = Format::scorer;
    package_ = std::make_shared<ScorerPackage>(file, end);
    weights_ = {package_->weight(), package_->word_bonus()};
    closed_ = true;
  } else if (!header.has_words && end < file.size()) {
    format_ = Format::compact;
    const std::uint64_t offset = Appendix::offset(end);
    const auto appendix = file.read<Appendix>(offset);
    file.require_intact(appendix.mark == Appendix::magic, "last part");
    require(appendix.version <= format_version, ErrorKind::unsupported,
            "{}: has format version {}; use a newer asr", file.name(), appendix.version);
    file.require_intact(appendix.nodes >> 32U == 0 && is_valid(appendix.weights), "last part");
    const std::string_view nodes =
        file.view(offset + sizeof appendix, appendix.nodes * sizeof(Lexicon::Node));
    const bool is_checksummed = appendix.version >= 2;
    file.require_intact(appendix.version >= 1 && has_trailer(file) == is_checksummed, "last part");
    stored_lexicon_.emplace(std::span(reinterpret_cast<const Lexicon::Node*>(nodes.data()), appendix.nodes),
                            file.owner());
    file.require_intact(stored_lexicon_->is_valid(header.counts[0]), "lexicon");
    if (appendix.tuned != 0) weights_ = appendix.weights;
    closed_ = appendix.closed != 0;
  }
}

void LanguageModel::write_compact(const NgramTrie& model, const std::filesystem::path& path) {
  std::string bytes = kenlm::pack_trie(model);
  const Lexicon lexicon = lexicon_of(model, model.words());
  bytes.resize(Appendix::offset(bytes.size()));
  append_bytes(bytes, Appendix{.nodes = lexicon.nodes().size()});
  const std::string_view nodes(reinterpret_cast<const char*>(lexicon.nodes().data()),
                               lexicon.nodes().size_bytes());
  write_with_trailer(path, {bytes, nodes});
}

std::filesystem::path LanguageModel::weights_file() const {
  return format_ == Format::compact ? path_ : tuned_weights_file(path_);
}

void LanguageModel::store_weights(const LmWeights& weights, bool closed) const {
  require(fingerprint_of(path_) == fingerprint_, "{}: has changed since it was opened; tune it again",
          path_.string());
  if (format_ != Format::compact) {
    write_tuned_weights(path_, {weights, closed});
    return;
  }
  const MappedBytes file(path_);
  const std::uint64_t offset = Appendix::offset(open_kenlm(file, kenlm::Header::read(file)).end);
  auto appendix = file.read<Appendix>(offset);
  appendix.version = format_version;
  appendix.tuned = 1;
  appendix.closed = closed ? 1 : 0;
  appendix.weights = weights;
  std::string changed;
  append_bytes(changed, appendix);
  write_with_trailer(path_, {file.view(0, offset), changed,
                             file.view(offset + sizeof appendix, appendix.nodes * sizeof(Lexicon::Node))});
}

// Decodes a DeepSpeech scorer's vocabulary with a candidate alphabet. Returns nullopt if over a tenth of the
// words are unknown to the n-gram model, since a wrong alphabet garbles nearly all of them.
std::optional<Lexicon> LanguageModel::spell_package(const Spellings& alphabet) const {
  std::vector<Lexicon::Entry> entries;
  std::size_t tried = 0;
  const auto plausible = [&] { return 10 * entries.size() >= 9 * tried; };
  package_->for_each_word([&](std::span<const std::uint32_t> labels) {
    std::string spelling;
    for (const std::uint32_t label : labels) {
      if (package_->bytes_mode()) {
        spelling += static_cast<char>(label + 1);
      } else {
        spelling += label < alphabet.size() ? alphabet[label] : "\n";
      }
    }
    if (!package_->bytes_mode() && spelling.ends_with(' ')) spelling.pop_back();
    add_entry(entries, *ngrams_, spelling);
    return ++tried < 1000 || plausible();
  });
  return plausible() && !entries.empty() ? std::optional(Lexicon(std::move(entries))) : std::nullopt;
}

bool LanguageModel::is_for_bytes() const { return package_ && package_->bytes_mode(); }

Lexicon LanguageModel::lexicon(std::span<const Spellings> alphabets) const {
  if (stored_lexicon_) return *stored_lexicon_;
  if (!package_) return lexicon_of(*ngrams_, spellings_);
  for (const Spellings& alphabet : alphabets) {
    if (const std::optional<Lexicon> spelt = spell_package(alphabet)) return *spelt;
  }
  fail(for_setting("alphabet"), "{}: this scorer was packed with another alphabet; give that alphabet file",
       path_.string());
}

std::shared_ptr<const LanguageModel> open_language_model(const std::filesystem::path& path) {
  return std::make_shared<LanguageModel>(path);
}

}  // namespace asr
