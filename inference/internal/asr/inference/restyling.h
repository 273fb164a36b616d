#pragma once

// People's transcripts are often bare lower case. A model that is trained on those stops writing capitals and
// punctuation, so its own are carried onto their words first.

#include <map>
#include <string>
#include <string_view>

#include "asr/core/shape.h"

namespace asr {

/// The edit distance between the letters of two texts, over the length of the longer. Case, punctuation and
/// spaces do not count. Unrelated sentences give about 0.8.
double letter_mismatch(std::string_view first, std::string_view second);

class Restyler {
 public:
  /// True if the text has only one letter case, or no sentence punctuation.
  static bool is_bare(std::string_view text);

  /// Learns from one of the model's transcripts how it writes its words and its sentences.
  void learn_from(std::string_view draft);
  /// Gives `text` the case or the punctuation that it lacks, from `draft`, the model's transcript of the same
  /// speech. The words never change. A draft that is empty or unrelated is ignored.
  std::string restyle(std::string_view text, std::string_view draft) const;

 private:
  std::string usual_form(const std::string& lower_case_word) const;

  // For each word in lower case, how often each of its forms is written inside a sentence.
  std::map<std::string, std::map<std::string, Index>> forms_;
  std::map<std::string, Index> endings_;  // How often each mark, or none, ends a draft.
  Index capitalised_lead_ = 0;            // Drafts that start with a capital, minus those that do not.
};

}  // namespace asr
