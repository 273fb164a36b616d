#pragma once

// People's transcripts are often bare lower case. A model that is trained on those stops writing capitals and
// punctuation, so its own are carried onto their words first.

#include <map>
#include <string>
#include <string_view>

#include "asr/core/shape.h"
#include "asr/data/text.h"

namespace asr {

/// The edit distance between the letters of two texts, over the length of the longer. Case, punctuation and
/// spaces do not count. Unrelated sentences give about 0.8.
double letter_mismatch(std::string_view first, std::string_view second);

class Restyler {
 public:
  /// What a transcript lacks.
  struct Lacks {
    bool letter_case = false;  ///< It has letters of only one case.
    bool punctuation = false;  ///< No mark ends a sentence or a clause in it.
  };
  static Lacks lacks(std::string_view text);

  explicit Restyler(TextRules::Style style = TextRules::Style::standard) : rules_{.style = style} {}

  /// Learns from one of the model's transcripts how it writes its words and its sentences.
  void learn_from(std::string_view draft);
  /// Gives `text` the `wanted` case or punctuation from `draft`, the model's transcript of the same
  /// speech. The words never change. A draft that is empty or unrelated is ignored.
  std::string restyle(std::string_view text, std::string_view draft, Lacks wanted) const;

 private:
  std::string in_lower_case(std::string_view word) const;
  std::string capitalised(std::string_view word) const;
  std::string usual_form(const std::string& lower_case_word) const;

  TextRules rules_;
  // For each word in lower case, how often each of its forms is written inside a sentence.
  std::map<std::string, std::map<std::string, Index>> forms_;
  std::map<std::string, Index> endings_;  // How often each mark ends a draft.
  Index drafts_ = 0;
  Index ended_drafts_ = 0;      // Drafts that end in a mark.
  Index capitalised_lead_ = 0;  // Drafts that start with a capital, minus those that do not.
};

}  // namespace asr
