// Eight threads use each model at once, through the C and C++ APIs, and print each transcript.
//   threads DATA_FOLDER

#include <asr/asr.h>
#include <asr/data/audio.h>
#include <asr/models/recognizer.h>

#include <barrier>
#include <future>
#include <iostream>
#include <set>

namespace {

constexpr int threads = 8;
using Texts = std::multiset<std::string>;

struct Shared {
  explicit Shared(const std::filesystem::path& data)
      : samples(asr::read_audio(data / "tones.wav", 16000)),
        words(asr::open_language_model(data / "words-v1.lm")),
        ctc(ctc_context, data / "stream-v1.safetensors"),
        transducer(transducer_context, data / "transducer-v1.safetensors", {.beam = 4}) {
    const asr_options options{.threads = 1};
    asr_model* loaded = nullptr;
    asr_model_load((data / "stream-v1.safetensors").c_str(), &options, &loaded);
    in_c.reset(loaded);
  }

  // One thread each: ThreadSanitizer cannot see how OpenMP's own threads wait for each other.
  asr::Context ctc_context{asr::Device::cpu(), {.threads = 1}};
  asr::Context transducer_context{asr::Device::cpu(), {.threads = 1}};
  std::vector<float> samples;
  std::shared_ptr<const asr::LanguageModel> words;
  asr::Recognizer ctc;
  asr::Recognizer transducer;
  std::unique_ptr<asr_model, decltype(&asr_model_free)> in_c{nullptr, asr_model_free};
};

std::string stream_in_c(asr_model* model, std::span<const float> samples) {
  const asr_hot_word hot{"cab", 1};
  const asr_search search{.beam = 4, .hot_words = &hot, .hot_word_count = 1};
  asr_stream* stream = nullptr;
  asr_transcript* heard = nullptr;
  const bool done = asr_model_set_search(model, &search) == ASR_OK &&
                    asr_stream_open(model, nullptr, &stream) == ASR_OK &&
                    asr_stream_feed(stream, samples.data(), samples.size()) == ASR_OK &&
                    asr_stream_finish(stream, &heard) == ASR_OK;
  const std::string text = done ? heard->text : asr_last_error();
  asr_transcript_free(heard);
  asr_stream_free(stream);
  return text;
}

Texts listen(const Shared& shared, std::barrier<>& together) {
  Texts texts;
  for (int round = 0; round < 5; ++round) {
    asr::Stream stream = shared.ctc.with_search({.beam = 4, .language_model = shared.words}).stream();
    together.arrive_and_wait();
    stream.feed(shared.samples);
    texts.insert({stream.finish().text, shared.ctc.transcribe(shared.samples).text,
                  shared.ctc.align(shared.samples, "cab ba c").text,
                  shared.transducer.transcribe(shared.samples).text,
                  stream_in_c(shared.in_c.get(), shared.samples)});
  }
  return texts;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const Shared shared(argv[1]);
  std::barrier together(threads);
  std::vector<std::future<Texts>> results(threads);
  for (auto& result : results)
    result = std::async(std::launch::async, [&] { return listen(shared, together); });
  Texts all;
  for (auto& result : results) all.merge(result.get());
  for (const std::string& text : std::set(all.begin(), all.end()))
    std::cout << all.count(text) << " times: " << text << '\n';
}
