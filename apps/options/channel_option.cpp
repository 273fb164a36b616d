#include "options/channel_option.h"

#include <cmath>

#include "asr/core/parse.h"

namespace asr::app {

void ChannelOption::define(Options& options, bool can_split) {
  can_split_ = can_split;
  options.text("--channels", can_split ? "mix|split|N" : "mix|N", value_,
               can_split
                   ? "Mix the audio channels to mono, transcribe each on its own, or take channel N (from 1)"
                   : "Mix the audio channels to mono, or take only channel N (from 1)");
}

Manifest ChannelOption::applied_to(Manifest inputs) const {
  constexpr double most_channels = 1024;
  if (is_mix() || (is_split() && can_split_)) return inputs;
  const double number = to_number(value_);
  if (!(number >= 1 && number <= most_channels && number == std::floor(number)))
    throw UsageError(std::string("--channels takes mix") + (can_split_ ? ", split" : "") +
                     " or a channel's number, counted from 1");
  for (Utterance& row : inputs.utterances) {
    if (row.excerpt.channel == 0) row.excerpt.channel = static_cast<int>(number);
  }
  return inputs;
}

}  // namespace asr::app
