#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "asr/core/shape.h"

namespace sentencepiece {
class SentencePieceProcessor;
}

namespace asr {

/// A SentencePiece subword tokenizer. Each SentencePiece id is an output class.
class WordPieces {
 public:
  /// `model` holds the bytes of a SentencePiece .model file, and `origin` names it in error messages.
  WordPieces(std::string model, const std::string& origin);
  /// Trains a BPE model of up to `count` pieces that covers every character of the transcripts. The result
  /// depends only on the arguments.
  static WordPieces train(std::span<const std::string_view> transcripts, Index count);

  const std::string& model() const { return model_; }
  /// Returns the text of each piece. A word's first piece starts with a space, and special pieces such as
  /// <unk> are empty.
  std::vector<std::string> spellings() const;
  /// Converts text to piece ids. Throws an error that names the first character that no piece covers.
  std::vector<std::int32_t> encode(std::string_view text) const;

 private:
  bool spells_text(int id) const;

  std::string model_;
  std::shared_ptr<sentencepiece::SentencePieceProcessor> processor_;
};

}  // namespace asr
