#include "asr/models/stream.h"

#include <deque>

#include "asr/inference/utterances.h"
#include "handles.h"
#include "status.h"

struct asr_stream {  // NOLINT(readability-identifier-naming): this is the C interface's name
  asr::Stream stream;
  std::deque<asr::Transcript> ended;
};

namespace asr::capi {
namespace {

void feed(asr_stream* stream, std::span<const float> samples) {
  for (Transcript& utterance : given(stream, "the stream").stream.feed(samples))
    stream->ended.push_back(std::move(utterance));
}

asr_transcript* joined(const std::deque<Transcript>& ended, Transcript last) {
  std::vector<Transcript> all(ended.begin(), ended.end());
  all.push_back(std::move(last));
  return hand_over(joined_utterances(all));
}

}  // namespace
}  // namespace asr::capi

using namespace asr::capi;

asr_status asr_stream_open(const asr_model* model, const asr_stream_options* options, asr_stream** stream) {
  return produce(stream, [&] {
    asr::StreamOptions chosen;
    if (options != nullptr) chosen.sample_rate = options->sample_rate;
    if (options != nullptr && options->pause != 0) chosen.pause = options->pause < 0 ? 0 : options->pause;
    return new asr_stream{given(model, "the model").current().stream(chosen)};
  });
}

void asr_stream_free(asr_stream* stream) { delete stream; }

asr_status asr_stream_feed(asr_stream* stream, const float* samples, size_t count) {
  return guarded([&] { feed(stream, given(samples, count, "samples")); });
}

asr_status asr_stream_feed_i16(asr_stream* stream, const int16_t* samples, size_t count) {
  return guarded([&] { feed(stream, to_floats(given(samples, count, "samples"))); });
}

asr_status asr_stream_take(asr_stream* stream, asr_transcript** utterance) {
  return produce(utterance, [&]() -> asr_transcript* {
    if (given(stream, "the stream").ended.empty()) return nullptr;
    asr_transcript* oldest = hand_over(stream->ended.front());
    stream->ended.pop_front();
    return oldest;
  });
}

asr_status asr_stream_partial(const asr_stream* stream, asr_transcript** transcript) {
  return produce(transcript, [&] {
    const asr_stream& own = given(stream, "the stream");
    return joined(own.ended, own.stream.partial());
  });
}

asr_status asr_stream_finish(asr_stream* stream, asr_transcript** transcript) {
  return produce(transcript, [&] {
    asr_stream& own = given(stream, "the stream");
    asr_transcript* rest = joined(own.ended, own.stream.finish());
    own.ended.clear();
    return rest;
  });
}
