#pragma once

#include "asr/data/manifest.h"
#include "options/command_line.h"

namespace asr::app {

/// The --channels option: mix, split or a channel's number.
class ChannelOption {
 public:
  /// Only a command that `can_split` accepts "split".
  void define(Options& options, bool can_split);

  bool is_mix() const { return value_ == "mix"; }
  bool is_split() const { return value_ == "split"; }
  /// Gives the chosen channel to each row that names none. Throws UsageError if the value is wrong.
  Manifest applied_to(Manifest inputs) const;

 private:
  std::string value_ = "mix";
  bool can_split_ = false;
};

}  // namespace asr::app
