#include "asr/data/word_pieces.h"

#include <sentencepiece_processor.h>
#include <sentencepiece_trainer.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "asr/core/check.h"
#include "asr/data/text.h"

namespace asr {
namespace {

constexpr char32_t word_mark = U'▁';

class Sentences final : public sentencepiece::SentenceIterator {
 public:
  explicit Sentences(std::span<const std::string_view> all)
      : rest_(all), current_(all.empty() ? "" : all[0]) {}

  bool done() const override { return rest_.empty(); }
  void Next() override {
    rest_ = rest_.subspan(1);
    if (!done()) current_ = rest_[0];
  }
  const std::string& value() const override { return current_; }
  sentencepiece::util::Status status() const override { return {}; }

 private:
  std::span<const std::string_view> rest_;
  std::string current_;
};

// Returns the smallest possible BPE vocabulary size: one piece for each character, the word boundary and
// <unk>.
Index fewest_pieces(std::span<const std::string_view> transcripts) {
  std::set<char32_t> characters{U' '};
  for (const std::string_view text : transcripts) {
    for (const char32_t character : decode_utf8(text)) characters.insert(character);
  }
  return std::ssize(characters) + 1;
}

}  // namespace

WordPieces::WordPieces(std::string model, const std::string& origin)
    : model_(std::move(model)), processor_(std::make_shared<sentencepiece::SentencePieceProcessor>()) {
  require(processor_->LoadFromSerializedProto(model_).ok(),
          "{}: this is not a SentencePiece model; give the .model file that spm_train writes, not its .vocab",
          origin);
}

WordPieces WordPieces::train(std::span<const std::string_view> transcripts, Index count) {
  const Index fewest = fewest_pieces(transcripts);
  require(count >= fewest, "{} word pieces cannot spell these transcripts; ask for at least {}", count,
          fewest);
  Sentences sentences(transcripts);
  std::string model;
  const std::unordered_map<std::string, std::string> options{
      {"vocab_size", std::to_string(count)},
      {"hard_vocab_limit", "false"},
      {"model_type", "bpe"},
      {"character_coverage", "1"},
      {"normalization_rule_name", "identity"},
      // This name contains a space, so that it cannot match a literal <unk> in a transcript.
      {"unk_piece", "<no piece>"},
      {"bos_id", "-1"},
      {"eos_id", "-1"},
      {"max_sentence_length", "1000000"},
      {"num_threads", "1"},
      {"minloglevel", "2"}};
  const auto status = sentencepiece::SentencePieceTrainer::Train(options, &sentences, &model);
  require(status.ok(), "SentencePiece could not find word pieces: {}", status.ToString());
  return {model, "the trained word pieces"};
}

// Byte-fallback pieces do not count as text, because a model could output half a character with them. Nor do
// <pad> and tags such as <|nospeech|>, which NeMo's models store as ordinary pieces.
bool WordPieces::spells_text(int id) const {
  const std::string& piece = processor_->IdToPiece(id);
  return !processor_->IsUnknown(id) && !processor_->IsControl(id) && !processor_->IsByte(id) &&
         piece != "<pad>" && !(piece.starts_with("<|") && piece.ends_with("|>"));
}

std::vector<std::string> WordPieces::spellings() const {
  std::vector<std::string> spellings;
  for (int id = 0; id < processor_->GetPieceSize(); ++id) {
    std::u32string piece = spells_text(id) ? decode_utf8(processor_->IdToPiece(id)) : U"";
    std::ranges::replace(piece, word_mark, U' ');
    spellings.push_back(encode_utf8(piece));
  }
  return spellings;
}

std::vector<std::int32_t> WordPieces::encode(std::string_view text) const {
  const auto covered = [&](const std::vector<int>& ids) {
    return std::ranges::all_of(ids, [&](int id) { return spells_text(id); });
  };
  std::vector<std::int32_t> ids = processor_->EncodeAsIds(std::string(text));
  if (covered(ids)) return ids;
  for (const char32_t character : decode_utf8(text)) {
    require(covered(processor_->EncodeAsIds(encode_utf8({&character, 1}))),
            "{} is in no word piece; spell it out, or train new pieces", describe_character(character));
  }
  fail("the word pieces cannot spell this transcript; train new ones");
}

}  // namespace asr
