#include "handles.h"

namespace asr::capi {
namespace {

// Owns the strings and arrays that an `asr_transcript` points to.
struct OwnedTranscript : asr_transcript {
  Transcript source;
  std::vector<asr_word> word_views;
  std::vector<asr_alternative> alternative_views;
};

}  // namespace

asr_transcript* hand_over(Transcript transcript) {
  auto owned = std::make_unique<OwnedTranscript>();
  owned->source = std::move(transcript);
  for (const Word& word : owned->source.words)
    owned->word_views.push_back({word.text.c_str(), word.start, word.end, word.confidence});
  for (const Alternative& alternative : owned->source.alternatives)
    owned->alternative_views.push_back({alternative.text.c_str(), alternative.score});
  static_cast<asr_transcript&>(*owned) = {owned->source.text.c_str(),      owned->word_views.data(),
                                          owned->word_views.size(),        owned->alternative_views.data(),
                                          owned->alternative_views.size(), owned->source.language.c_str()};
  return owned.release();
}

}  // namespace asr::capi

void asr_transcript_free(asr_transcript* transcript) {
  delete static_cast<asr::capi::OwnedTranscript*>(transcript);
}
