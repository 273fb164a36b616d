#pragma once

#include <span>

#include "asr/core/function_ref.h"
#include "lm/mapped_bytes.h"

namespace asr {

/// The part of a DeepSpeech .scorer file that follows its KenLM binary: the shallow fusion weights, and an
/// FST of the vocabulary.
class ScorerPackage {
 public:
  static constexpr std::string_view magic = "EIRT";

  ScorerPackage(MappedBytes file, std::uint64_t offset);

  /// True for a scorer in bytes mode, where a label is a UTF-8 byte minus one, and each word is one
  /// character.
  bool bytes_mode() const { return bytes_mode_; }
  double weight() const { return weight_; }
  double word_bonus() const { return word_bonus_; }

  /// Calls `visit` with each word's labels, including its final space, until `visit` returns false.
  void for_each_word(FunctionRef<bool(std::span<const std::uint32_t>)> visit) const;

 private:
  MappedBytes file_;
  bool bytes_mode_;
  double weight_;
  double word_bonus_;
  std::uint64_t start_ = 0;
  std::uint64_t state_count_ = 0;
  std::uint64_t arc_count_ = 0;
  std::uint64_t states_ = 0;  // `states_` and `arcs_` are the file offsets of the FST's two arrays.
  std::uint64_t arcs_ = 0;
};

}  // namespace asr
