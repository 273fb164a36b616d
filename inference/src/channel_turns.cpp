#include "asr/inference/channel_turns.h"

#include <algorithm>
#include <array>
#include <map>

namespace asr {

std::vector<Turn> turns_of(std::span<const Word> words) {
  constexpr double pause_seconds = 0.8;
  const auto goes_on = [&](const Turn& turn, const Word& word) {
    return word.start - turn.end < pause_seconds &&
           std::ranges::none_of(
               std::array{".", "?", "!", "。", "？", "！"},
               [&](const char* mark) { return turn.text.ends_with(mark); });
  };
  std::vector<Turn> turns;
  std::map<int, std::size_t> latest;  // each channel's latest turn
  for (const Word& word : words) {
    if (word.channel == 0) continue;
    const auto own = latest.find(word.channel);
    if (own != latest.end() && (own->second + 1 == turns.size() || goes_on(turns[own->second], word))) {
      turns[own->second].end = word.end;
      turns[own->second].text += " " + word.text;
    } else {
      latest[word.channel] = turns.size();
      turns.push_back({word.channel, word.start, word.end, word.text});
    }
  }
  return turns;
}

Transcript merge_channels(std::vector<Transcript> channels) {
  Transcript merged;
  for (std::size_t i = 0, most_words = 0; i < channels.size(); ++i) {
    if (channels[i].words.size() > most_words) merged.language = channels[i].language;
    most_words = std::max(most_words, channels[i].words.size());
    for (Word& word : channels[i].words) {
      word.channel = static_cast<int>(i) + 1;
      merged.words.push_back(std::move(word));
    }
  }
  std::ranges::stable_sort(merged.words, {}, &Word::start);
  for (const Turn& turn : turns_of(merged.words)) merged.text += (merged.text.empty() ? "" : " ") + turn.text;
  return merged;
}

}  // namespace asr
