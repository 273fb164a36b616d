#pragma once

#include <span>

#include "asr/core/function_ref.h"
#include "lm/mapped_bytes.h"

namespace asr {

/// What DeepSpeech's .scorer adds after a KenLM binary: weights, and an automaton of the words' labels.
class ScorerPackage {
 public:
  static constexpr std::string_view magic = "EIRT";

  ScorerPackage(MappedBytes file, std::uint64_t offset);

  /// Labels are then bytes, less one, and words are characters.
  bool bytes_mode() const { return bytes_mode_; }
  double weight() const { return weight_; }
  double word_bonus() const { return word_bonus_; }

  /// Gives each word's labels, with the space that ends it, for as long as `visit` returns true.
  void for_each_word(FunctionRef<bool(std::span<const std::uint32_t>)> visit) const;

 private:
  MappedBytes file_;
  bool bytes_mode_;
  double weight_;
  double word_bonus_;
  std::uint64_t start_ = 0;
  std::uint64_t state_count_ = 0;
  std::uint64_t arc_count_ = 0;
  std::uint64_t states_ = 0;  // offsets
  std::uint64_t arcs_ = 0;
};

}  // namespace asr
