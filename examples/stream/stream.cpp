// Streaming speech recognition: feeds a recording to a stream 100 ms at a time, as a microphone would, and
// shows the words as they come.
//
// ./stream MODEL AUDIO

#include <asr/core/error.h>
#include <asr/data/audio.h>
#include <asr/models/recognizer.h>

#include <algorithm>
#include <iostream>

namespace {

void print_utterance(const asr::Transcript& utterance) {
  if (utterance.words.empty()) return;
  std::cout << utterance.words.front().start << " to " << utterance.words.back().end
            << " s: " << utterance.text << '\n';
}

void listen(const asr::Recognizer& recognizer, std::span<const float> samples) {
  asr::Stream stream = recognizer.stream();
  std::string shown;
  while (!samples.empty()) {
    const std::size_t count = std::min<std::size_t>(samples.size(), recognizer.sample_rate() / 10);
    for (const asr::Transcript& utterance : stream.feed(samples.first(count))) print_utterance(utterance);
    samples = samples.subspan(count);

    const std::string so_far = stream.partial().text;
    if (!so_far.empty() && so_far != shown) std::cout << "  " << so_far << "...\n";
    shown = so_far;
  }
  print_utterance(stream.finish());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: stream MODEL AUDIO\n";
    return 2;
  }
  try {
    asr::Context ctx;
    const asr::Recognizer recognizer(ctx, argv[1]);
    listen(recognizer, asr::read_audio(argv[2], recognizer.sample_rate()));
  } catch (const asr::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
