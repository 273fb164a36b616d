// Parakeet's tokenizer.json was converted from a SentencePiece model, and this converts it back.
// SentencePiece then encodes text as it did in training. That matters around digits, where the tokenizers
// library loses spaces.

#include <protozero/pbf_writer.hpp>
#include <unordered_map>

#include "asr/core/check.h"
#include "parakeet/character_map.h"
#include "parakeet/import.h"

namespace asr::parakeet {
namespace {

using hub::JsonValue;

// The values and field numbers in this file are those of sentencepiece_model.proto.
enum class PieceType : std::uint8_t { normal = 1, unknown = 2, control = 3, user_defined = 4 };

struct Piece {
  std::string text;
  PieceType type = PieceType::normal;
  Index rank = -1;  // The position of the first merge that makes the piece; -1 if none does.
};

void require_text(const JsonValue& value, const std::string& supported) {
  if (const std::string given = value.text(supported); given != supported) {
    value.reject(fmt::format("is {}, and only {} is supported", given, supported),
                 "give a tokenizer that was converted from a SentencePiece BPE model",
                 ErrorKind::unsupported);
  }
}

void require_sentencepiece_style(const JsonValue& tokenizer) {
  const JsonValue model = tokenizer["model"];
  require_text(model["type"], "BPE");
  for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!model[key].text().empty()) model[key].reject("is not supported", {}, ErrorKind::unsupported);
  }
  if (model["vocab"]["<0x80>"])
    model["byte_fallback"].reject("needs byte pieces, which are not supported", {}, ErrorKind::unsupported);
  const JsonValue splitter = tokenizer["pre_tokenizer"];
  if (!splitter["type"]) splitter.reject("must be of the type Metaspace", {}, ErrorKind::unsupported);
  require_text(splitter["type"], "Metaspace");
  require_text(splitter["replacement"], "▁");
  require_text(splitter["prepend_scheme"], "always");
}

std::vector<Piece> read_pieces(const JsonValue& tokenizer, Index count) {
  std::vector<Piece> pieces(count);
  const auto add = [&](const JsonValue& id, const std::string& text, PieceType type) {
    // SentencePiece's search for user-defined pieces has room for only so many that start at one place.
    constexpr std::size_t longest = 60;
    const Index row = id.whole({0, 1e6});
    if (row >= count && Tokens::is_tag(text)) return;  // The blank, or padding.
    if (row < 0 || row >= count || (!pieces[row].text.empty() && pieces[row].text != text)) {
      id.reject(fmt::format("needs a row of its own among the head's {}", count),
                "give the tokenizer that the model was trained with");
    }
    if (text.find('\0') != std::string::npos || (type == PieceType::user_defined && text.size() > longest))
      id.reject(
          fmt::format("names a token that has a zero byte, or is an added one of over {} bytes", longest));
    pieces[row] = {text, text == tokenizer["model"]["unk_token"].text("<unk>") ? PieceType::unknown : type};
  };
  for (const JsonValue& entry : tokenizer["model"]["vocab"].items())
    add(entry, entry.key(), PieceType::normal);
  for (const JsonValue& added : tokenizer["added_tokens"].items()) {
    const std::string text = added["content"].text();
    const bool is_control = added["special"].flag(false) || Tokens::is_tag(text);
    add(added["id"], text, is_control ? PieceType::control : PieceType::user_defined);
  }
  if (const auto missing = std::ranges::find_if(pieces, &std::string::empty, &Piece::text);
      missing != pieces.end()) {
    tokenizer["model"]["vocab"].reject(
        fmt::format("has no token for the head's row {}", missing - pieces.begin()),
        "give the tokenizer that the model was trained with");
  }
  return pieces;
}

// A merge is a pair of strings or, in older files, one string with a space in it.
std::string merged_text(const JsonValue& merge) {
  std::string text;
  if (merge.is_text()) {
    text = merge.text();
    std::erase(text, ' ');
  } else {
    for (const JsonValue& part : merge.items()) text += part.text();
  }
  return text;
}

void rank_by_merges(std::vector<Piece>& pieces, const JsonValue& merges) {
  std::unordered_map<std::string_view, Piece*> by_text;
  for (Piece& piece : pieces) by_text[piece.text] = &piece;
  Index rank = 0;
  for (const JsonValue& merge : merges.items()) {
    const std::string text = merged_text(merge);
    const auto found = by_text.find(text);
    if (found == by_text.end())
      merges.reject(fmt::format("makes \"{}\", which is not in the vocabulary", text));
    if (found->second->rank < 0) found->second->rank = rank++;
  }
}

// Returns the normaliser's character map, which is empty if it has none. The other steps that converters
// write strip and collapse spaces, as SentencePiece does by itself.
std::string read_normalizer(const JsonValue& normalizer) {
  std::vector<JsonValue> steps;
  if (normalizer)
    steps =
        normalizer["type"].text() == "Sequence" ? normalizer["normalizers"].items() : std::vector{normalizer};
  std::string map;
  for (const JsonValue& step : steps) {
    const std::string type = step["type"].text();
    if (type == "Precompiled" && map.empty()) {
      map = read_character_map(step["precompiled_charsmap"]);
    } else if (type != "Strip" && !(type == "Replace" && step["pattern"]["Regex"].text() == " {2,}")) {
      normalizer.reject(fmt::format("has a step of the type {}, which is not supported", type), {},
                        ErrorKind::unsupported);
    }
  }
  return map;
}

std::string serialized_model(const std::vector<Piece>& pieces, const std::string& character_map) {
  constexpr int bpe = 2;
  std::string bytes;
  protozero::pbf_writer model(bytes);
  for (const Piece& piece : pieces) {
    protozero::pbf_writer entry(model, 1);
    entry.add_string(1, piece.text);
    entry.add_float(2, -static_cast<float>(piece.rank >= 0 ? piece.rank : std::ssize(pieces)));  // The score.
    entry.add_enum(3, static_cast<int>(piece.type));
  }
  protozero::pbf_writer(model, 2).add_enum(3, bpe);             // trainer_spec.model_type
  protozero::pbf_writer(model, 3).add_bytes(2, character_map);  // normalizer_spec.precompiled_charsmap
  return bytes;
}

}  // namespace

WordPieces read_tokenizer(const JsonValue& tokenizer, Index count, const std::string& origin) {
  require_sentencepiece_style(tokenizer);
  std::vector<Piece> pieces = read_pieces(tokenizer, count);
  if (std::ranges::count(pieces, PieceType::unknown, &Piece::type) != 1)
    tokenizer["model"]["unk_token"].reject("must name one of the vocabulary's tokens");
  rank_by_merges(pieces, tokenizer["model"]["merges"]);
  return {serialized_model(pieces, read_normalizer(tokenizer["normalizer"])), origin};
}

}  // namespace asr::parakeet
