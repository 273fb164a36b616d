#include "pipeline/batch_queue.h"

#include <future>
#include <semaphore>

#include "asr/models/recognizer.h"
#include "support/catch.h"
#include "support/tones.h"

namespace asr::test::batch_queue {

TEST_CASE("Calls with dynamic batching get the results that they would get alone", "[recognizer]") {
  Context ctx;
  const Recognizer recognizer(ctx, stored_file("model-v1.safetensors"), {}, {.dynamic_batching = true});
  std::string spoken;
  std::string expected;
  for (int i = 0; i < 80; ++i) {
    spoken += "cab ba..........";
    expected += i == 0 ? "cab ba" : " cab ba";
  }
  std::vector<std::future<std::string>> calls;
  const std::vector<std::string> texts{"ab", spoken, "c a", "ba", "cab"};
  calls.reserve(texts.size());
  for (const std::string& text : texts) {
    calls.push_back(std::async(std::launch::async, [&] {
      const std::vector<float> samples = speak(text);
      const AudioInput audio = AudioInput::samples(samples);
      std::string so_far;
      const auto add = [&](std::size_t, std::span<const Word> words) {
        for (const Word& word : words) so_far += word.text + " ";
      };
      recognizer.transcribe_each(
          {&audio, 1},
          [&](std::size_t, const Recognition& result) { so_far += "= " + result.transcript.text; },
          {.on_words = add});
      return so_far;
    }));
  }
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const std::string text = i == 1 ? expected : texts[i];
    CHECK(calls[i].get() == std::string(text).append(" = ").append(text));
  }
}

TEST_CASE(
    "Waiting windows share a round, short and long ones take turns, and a cancelled one is never decoded",
    "[recognizer]") {
  const SearchPlan plan({Alphabet(U"ab"), {}, 0.02}, {});
  std::binary_semaphore has_begun(0);
  std::binary_semaphore may_end(0);
  std::vector<std::vector<std::size_t>> rounds;
  BatchQueue queue(
      [&](const SearchPlan&, AudioWindow& window, const std::stop_token&) {
        rounds.emplace_back();
        for (const AudioWindow::Chunk& chunk : window.chunks)
          rounds.back().push_back(chunk.audio.samples.size());
        if (rounds.size() == 1) {
          has_begun.release();
          may_end.acquire();
        }
        return std::vector<ChunkResult>(window.chunks.size());
      },
      100);
  const auto submit = [&](std::size_t samples, const std::stop_token& stop = {}) {
    return std::async(std::launch::async, [&queue, &plan, samples, stop] {
      AudioWindow window{.chunks = {{.audio = {.samples = std::vector<float>(samples)}}}};
      queue.decode(plan, window, stop);
    });
  };
  auto first = submit(90);
  has_begun.acquire();
  const std::stop_source stop;
  std::array waiting{submit(99), submit(20), submit(20), submit(5, stop.get_token()), submit(99)};
  while (queue.waiting_windows() < waiting.size()) std::this_thread::yield();
  stop.request_stop();
  CHECK(error_of([&] { waiting[3].get(); }) == Mentions{"cancelled"});
  may_end.release();
  first.get();
  waiting[0].get();
  waiting[4].get();
  CHECK(rounds == std::vector<std::vector<std::size_t>>{{90}, {20, 20}, {99}, {99}});
}

}  // namespace asr::test::batch_queue
