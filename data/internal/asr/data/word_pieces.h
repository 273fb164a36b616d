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

/// A SentencePiece model. Each of its ids is a class.
class WordPieces {
 public:
  /// From the bytes of a .model file, which errors call `origin`.
  WordPieces(std::string model, const std::string& origin);
  /// Up to `count` byte-pair pieces that cover every character of the transcripts, and depend on nothing
  /// else.
  static WordPieces train(std::span<const std::string_view> transcripts, Index count);

  const std::string& model() const { return model_; }
  /// A word's first piece starts with a space. Marks such as <unk> are empty.
  std::vector<std::string> spellings() const;
  /// Throws, naming the first character that no piece covers.
  std::vector<std::int32_t> encode(std::string_view text) const;

 private:
  bool spells_text(int id) const;

  std::string model_;
  std::shared_ptr<sentencepiece::SentencePieceProcessor> processor_;
};

}  // namespace asr
