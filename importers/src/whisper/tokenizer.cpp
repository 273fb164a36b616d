#include <algorithm>
#include <unordered_map>

#include "asr/core/check.h"
#include "asr/core/text_lines.h"
#include "asr/core/words.h"
#include "asr/data/language_codes.h"
#include "whisper/import.h"

namespace asr::whisper {
namespace {

using hub::JsonValue;

constexpr Range token_ids{0, 1e6};

// What the two forms of a tokenizer's files have in common.
class TokenLists {
 public:
  explicit TokenLists(std::string origin) : origin_(std::move(origin)) {}

  void add_tokens(const JsonValue& ids_by_text) {
    for (const JsonValue& entry : ids_by_text.items()) add_token(entry.key(), entry);
  }

  void add_token(const std::string& text, const JsonValue& id) {
    if (!id) id.reject("must be a token's number");
    ids_[text] = static_cast<std::int32_t>(id.whole(token_ids));
  }

  // Returns false unless `parts` are two tokens.
  bool add_merge(std::span<const std::string_view> parts) {
    if (parts.size() != 2) return false;
    const auto left = ids_.find(std::string(parts[0]));
    const auto right = ids_.find(std::string(parts[1]));
    if (left == ids_.end() || right == ids_.end()) return false;
    merges_.push_back({left->second, right->second});
    return true;
  }

  Tokenizer finish() && {
    const Index count = id_of("<|endoftext|>");
    const bool has_new_name = ids_.contains("<|nospeech|>");
    const ControlTokens control{.start = id_of("<|startoftranscript|>"),
                                .transcribe = id_of("<|transcribe|>"),
                                .translate = id_of("<|translate|>"),
                                .previous = id_of("<|startofprev|>"),
                                .no_speech = id_of(has_new_name ? "<|nospeech|>" : "<|nocaptions|>"),
                                .no_timestamps = id_of("<|notimestamps|>")};
    std::vector<std::string> tokens(count);
    std::vector<std::string> languages(std::max<Index>(control.translate - control.start - 1, 0));
    std::vector<bool> is_known(count);
    for (const auto& [text, id] : ids_) {
      if (id < count) {
        tokens[id] = text;
        is_known[id] = true;
        continue;
      }
      require(text.size() > 4 && text.starts_with("<|") && text.ends_with("|>"), ErrorKind::unsupported,
              "{}: has the added token \"{}\", and only Whisper's own are supported; give another model",
              origin_, text);
      if (id > control.start && id < control.translate)
        languages[id - control.start - 1] = language_code(text.substr(2, text.size() - 4));
    }
    require(std::ranges::count(is_known, false) == 0 && std::ranges::count(languages, "") == 0,
            "{}: leaves out some tokens' numbers; copy it again", origin_);
    try {
      return {ByteLevelBpe(std::move(tokens), std::move(merges_)), control, std::move(languages)};
    } catch (const Error& error) {
      throw error.at(origin_);
    }
  }

 private:
  Index id_of(const std::string& text) const {
    const auto found = ids_.find(text);
    require(found != ids_.end(), "{}: has no token {}; give the tokenizer that the model was trained with",
            origin_, text);
    return found->second;
  }

  std::string origin_;
  std::unordered_map<std::string, std::int32_t> ids_;
  std::vector<ByteLevelBpe::Merge> merges_;
};

Tokenizer read_single_file(const JsonValue& file, const std::string& origin) {
  const auto refuse_if = [](bool is_unusual, const JsonValue& value) {
    if (is_unusual)
      value.reject("differs from Whisper's byte-level BPE", "give another model", ErrorKind::unsupported);
  };
  refuse_if(file["model"]["type"].text("BPE") != "BPE", file["model"]["type"]);
  refuse_if(static_cast<bool>(file["normalizer"]), file["normalizer"]);
  refuse_if(file["pre_tokenizer"]["type"].text() != "ByteLevel", file["pre_tokenizer"]);
  TokenLists lists(origin);
  lists.add_tokens(file["model"]["vocab"]);
  for (const JsonValue& added : file["added_tokens"].items())
    lists.add_token(added["content"].text(), added["id"]);
  // A merge is a string with a space in it, or a list of two.
  for (const JsonValue& merge : file["model"]["merges"].items()) {
    std::string pair = merge.is_text() ? merge.text() : "";
    for (const JsonValue& part : merge.is_text() ? std::vector<JsonValue>() : merge.items())
      pair += part.text() + " ";
    if (!lists.add_merge(words_of(pair)))
      merge.reject(fmt::format("has \"{}\", which is not two tokens", pair));
  }
  return std::move(lists).finish();
}

}  // namespace

Tokenizer read_tokenizer(hub::Repository& repository) {
  const std::optional<std::filesystem::path> first =
      repository.find_first(std::array<std::string_view, 2>{"tokenizer.json", "vocab.json"});
  if (first && first->filename() == "tokenizer.json")
    return read_single_file(JsonValue::read(*first), first->string());
  const std::optional<std::filesystem::path> merges = first ? repository.find("merges.txt") : std::nullopt;
  if (!first || !merges) {
    fail(ErrorKind::not_found,
         "{}: has no tokenizer.json, nor vocab.json with merges.txt; copy them there from the model that it "
         "was "
         "fine-tuned from, or if HF_HUB_OFFLINE is set, unset that",
         repository.name());
  }
  TokenLists lists(repository.name() + "'s vocab.json and added_tokens.json");
  lists.add_tokens(JsonValue::read(*first));
  lists.add_tokens(repository.json("added_tokens.json"));
  TextLines lines(*merges);
  while (const std::optional<std::string_view> line = lines.next()) {
    const std::vector<std::string_view> parts = words_of(*line);
    if (parts.empty() || line->starts_with("#version")) continue;
    require(lists.add_merge(parts), "{}: is not two tokens of vocab.json; copy both files again",
            lines.where());
  }
  return std::move(lists).finish();
}

}  // namespace asr::whisper
