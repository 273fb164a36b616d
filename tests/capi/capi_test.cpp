#include <nlohmann/json.hpp>

#include "asr/asr.h"
#include "asr/core/file.h"
#include "asr/core/tensor.h"
#include "asr/data/audio.h"
#include "support/catch.h"
#include "support/machine.h"
#include "support/tones.h"

namespace asr::test {
namespace {

template <class T, auto release>
struct Handle {
  Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { release(raw); }

  T** place() {
    release(std::exchange(raw, nullptr));
    return &raw;
  }

  T* raw = nullptr;
};

using ModelHandle = Handle<asr_model, asr_model_free>;
using TranscriptHandle = Handle<asr_transcript, asr_transcript_free>;

std::string outcome(asr_status status) {
  return status == ASR_OK ? "done" : std::to_string(status) + ": " + asr_last_error();
}

asr_options tested_options() {
  static const std::string device = to_string(tested_device());
  return {.device = device.c_str(), .threads = 2, .precision = "f32"};
}

void load(ModelHandle& model, const std::string& name) {
  const asr_options options = tested_options();
  REQUIRE(outcome(asr_model_load(stored_file(name).c_str(), &options, model.place())) == "done");
}

std::vector<std::int16_t> in_16_bits(const std::vector<float>& samples) {
  std::vector<std::int16_t> whole(samples.size());
  std::ranges::transform(samples, whole.begin(),
                         [](float sample) { return static_cast<std::int16_t>(sample * 32767); });
  return whole;
}

// A reference loss recorded from PyTorch. Its buffers belong to another context, as a caller's would.
struct StoredLoss {
  explicit StoredLoss(const std::string& name)
      : record(nlohmann::json::parse(read_file(stored_file("pytorch.json"))).at(name)),
        frame_counts(record["lengths"].get<std::vector<std::int32_t>>()),
        losses(frame_counts.size()) {
    for (const auto& row : record["labels"]) {
      label_counts.push_back(static_cast<std::int32_t>(row.size()));
      std::ranges::copy(row.get<std::vector<std::int32_t>>(), std::back_inserter(labels));
    }
    const asr_options options = tested_options();
    REQUIRE(outcome(asr_context_create(&options, context.place())) == "done");
  }

  std::vector<float> values(const char* kind, int index) const {
    return record[kind][index]["values"].get<std::vector<float>>();
  }

  asr_batch batch(const std::vector<float>& host_logits, asr_layout layout, int classes) {
    logits = Tensor::from_host(owner, {std::ssize(host_logits)}, host_logits);
    gradients = Tensor::from_host(owner, logits.shape(), std::vector<float>(host_logits.size(), 7));
    owner.synchronize();
    return {.logits = logits.data(),
            .gradients = gradients.data(),
            .layout = layout,
            .utterances = static_cast<int>(losses.size()),
            .classes = classes,
            .blank = classes - 1,
            .frame_counts = frame_counts.data(),
            .label_counts = label_counts.data(),
            .labels = labels.data(),
            .losses = losses.data()};
  }

  nlohmann::json record;
  std::vector<std::int32_t> frame_counts;
  std::vector<std::int32_t> label_counts;
  std::vector<std::int32_t> labels;
  std::vector<float> losses;
  Context owner{tested_device()};
  Tensor logits;
  Tensor gradients;
  Handle<asr_context, asr_context_free> context;
};

// Transposes batch-major [3, 8, 5] to time-major [8, 3, 5].
std::vector<float> time_major(const std::vector<float>& values) {
  std::vector<float> turned(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    turned[(i / 5 % 8 * 15) + (i / 40 * 5) + (i % 5)] = values[i];
  return turned;
}

// The stored joint's logits, [4, 5, 5, 4], with NaN for padding.
std::vector<float> padded_joint(const StoredLoss& stored) {
  const std::vector<float> encoded = stored.values("inputs", 0);
  const std::vector<float> predicted = stored.values("inputs", 1);
  const std::vector<float> weight = stored.values("inputs", 2);
  const std::vector<float> bias = stored.values("inputs", 3);
  std::vector<float> logits(400, std::nanf(""));
  for (int i = 0; i < 400; ++i) {
    const int row = i / 100;
    const int frame = i / 20 % 5;
    const int position = i / 4 % 5;
    if (frame >= stored.frame_counts[row] || position > stored.label_counts[row]) continue;
    logits[i] = bias[i % 4];
    for (int k = 0; k < 3; ++k)
      logits[i] += weight[(i % 4 * 3) + k] * std::tanh(encoded[(row * 15) + (frame * 3) + k] +
                                                       predicted[(row * 15) + (position * 3) + k]);
  }
  return logits;
}

}  // namespace

TEST_CASE("C loads a model and recognises samples of any rate, or a file", "[capi]") {
  ModelHandle model;
  load(model, "model-v1.safetensors");
  CHECK(asr_model_sample_rate(model.raw) == 16000);
  const std::vector<float> samples = speak("cab ba c");
  TranscriptHandle heard;
  REQUIRE(outcome(asr_recognize(model.raw, samples.data(), samples.size(), 0, heard.place())) == "done");
  CHECK(std::string(heard.raw->text) == "cab ba c");
  REQUIRE(heard.raw->word_count == 3);
  CHECK(std::string(heard.raw->words[1].text) == "ba");
  CHECK(std::abs(heard.raw->words[1].start - (5 * tone_seconds)) < tone_seconds);

  const std::vector<std::int16_t> fast = in_16_bits(resample(samples, 16000, 48000));
  REQUIRE(asr_recognize_i16(model.raw, fast.data(), fast.size(), 48000, heard.place()) == ASR_OK);
  CHECK(std::string(heard.raw->text) == "cab ba c");
  REQUIRE(asr_recognize_file(model.raw, stored_file("tones.wav").c_str(), heard.place()) == ASR_OK);
  CHECK(std::string(heard.raw->text) == "cab ba c");
  REQUIRE(asr_recognize(model.raw, nullptr, 0, 0, heard.place()) == ASR_OK);
  CHECK(std::string(heard.raw->text).empty());
}

TEST_CASE("C sets Whisper's task, which outlasts a new search and a refused task", "[capi]") {
  ModelHandle model;
  load(model, "whisper");
  for (const char* language : {"de", "ja"}) {
    const asr_task task{.language = language, .no_guards = 1};
    REQUIRE(outcome(asr_model_set_task(model.raw, &task)) == "done");
    const asr_task unknown{.language = "fr"};
    CHECK(outcome(asr_model_set_task(model.raw, &unknown)) == Mentions{"1: ", "fr"});
    const asr_search search{.beam = 2};
    REQUIRE(outcome(asr_model_set_search(model.raw, &search)) == "done");
    TranscriptHandle heard;
    REQUIRE(asr_recognize_file(model.raw, stored_file("tones.wav").c_str(), heard.place()) == ASR_OK);
    CHECK(std::string(heard.raw->language) == language);
  }
}

TEST_CASE("C sets a language model and hot words, and a bad search changes nothing", "[capi]") {
  ModelHandle model;
  load(model, "model-v1.safetensors");
  Handle<asr_language_model, asr_language_model_free> words;
  REQUIRE(asr_language_model_open(stored_file("words-v1.lm").c_str(), words.place()) == ASR_OK);
  const double weight = 0.25;
  asr_hot_word hot{"ba", -100};
  const asr_search search{
      .n_best = 2, .language_model = words.raw, .lm_weight = &weight, .hot_words = &hot, .hot_word_count = 1};
  REQUIRE(outcome(asr_model_set_search(model.raw, &search)) == "done");
  hot.text = "xyz";
  CHECK(outcome(asr_model_set_search(model.raw, &search)) == Mentions{"1: ", "cannot be spelt"});
  words.place();
  CHECK(std::string(asr_model_notes(model.raw)) == Mentions{"weight 0.25"});

  TranscriptHandle heard;
  REQUIRE(asr_recognize_file(model.raw, stored_file("tones.wav").c_str(), heard.place()) == ASR_OK);
  CHECK(std::string(heard.raw->text).find(" ba ") == std::string::npos);
  REQUIRE(heard.raw->alternative_count == 2);
  CHECK(heard.raw->alternatives[0].score > heard.raw->alternatives[1].score);
}

TEST_CASE("A C stream outlives its model, and keeps utterances until they are taken", "[capi]") {
  ModelHandle model;
  load(model, "stream-v1.safetensors");
  CHECK(asr_model_can_stream(model.raw) == 1);
  Handle<asr_stream, asr_stream_free> stream;
  REQUIRE(outcome(asr_stream_open(model.raw, nullptr, stream.place())) == "done");
  model.place();
  const std::vector<std::int16_t> samples = in_16_bits(speak("cab............ba............c."));
  REQUIRE(asr_stream_feed_i16(stream.raw, samples.data(), samples.size()) == ASR_OK);
  TranscriptHandle heard;
  const auto text = [&](asr_status status) {
    return status == ASR_OK && heard.raw != nullptr ? std::string(heard.raw->text) : "none";
  };
  CHECK(text(asr_stream_partial(stream.raw, heard.place())) == "cab ba c");
  CHECK(text(asr_stream_take(stream.raw, heard.place())) == "cab");
  CHECK(text(asr_stream_finish(stream.raw, heard.place())) == "ba c");
  CHECK(text(asr_stream_take(stream.raw, heard.place())) == "none");
}

TEST_CASE("The C API reports errors as a status and a message", "[capi]") {
  ModelHandle model;
  CHECK(outcome(asr_model_load("absent.safetensors", nullptr, model.place())) ==
        Mentions{"1: absent.safetensors"});
  CHECK(outcome(asr_model_load(nullptr, nullptr, model.place())) == "1: the path is null");
  CHECK(outcome(asr_model_load("a", nullptr, nullptr)) == Mentions{"result is null"});
  asr_options options{.device = "gpu"};
  CHECK(outcome(asr_model_load("a", &options, model.place())) == Mentions{"not \"gpu\""});
  CHECK(model.raw == nullptr);

  TranscriptHandle heard;
  const std::vector<float> samples = speak("abcabcabc");
  CHECK(outcome(asr_recognize(nullptr, samples.data(), 1, 0, heard.place())) == "1: the model is null");
  options = {.memory_limit = 4096};
  REQUIRE(outcome(asr_model_load(stored_file("model-v1.safetensors").c_str(), &options, model.place())) ==
          "done");
  CHECK(asr_recognize(model.raw, samples.data(), samples.size(), 0, heard.place()) == ASR_OUT_OF_MEMORY);
  CHECK(outcome(asr_recognize(model.raw, nullptr, 1, 0, heard.place())) == "1: samples is null");
  CHECK(outcome(asr_recognize(model.raw, samples.data(), 1, -8, heard.place())) == Mentions{"sample rate"});
  Handle<asr_stream, asr_stream_free> stream;
  const asr_stream_options wrong{.pause = 99};
  CHECK(outcome(asr_stream_open(model.raw, &wrong, stream.place())) == Mentions{"pause must be"});
}

TEST_CASE("CTC on a caller's buffers gives PyTorch's losses and gradients, in both layouts", "[capi]") {
  StoredLoss stored("ctc");
  std::vector<float> expected = stored.values("gradients", 0);
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] /= stored.values("upstream", 0)[i / 40];

  asr_batch batch = stored.batch(stored.values("inputs", 0), ASR_BATCH_MAJOR, 5);
  REQUIRE(outcome(asr_ctc_loss(stored.context.raw, &batch)) == "done");
  CHECK(largest_difference(stored.losses, stored.values("outputs", 0)) < 1e-4);
  CHECK(largest_difference(stored.gradients.to_host(stored.owner), expected) < 1e-4);

  batch = stored.batch(time_major(stored.values("inputs", 0)), ASR_TIME_MAJOR, 5);
  REQUIRE(outcome(asr_ctc_loss(stored.context.raw, &batch)) == "done");
  CHECK(largest_difference(stored.gradients.to_host(stored.owner), time_major(expected)) < 1e-4);

  std::ranges::fill(stored.losses, 0.0F);
  batch.gradients = nullptr;
  REQUIRE(outcome(asr_ctc_loss(stored.context.raw, &batch)) == "done");
  CHECK(largest_difference(stored.losses, stored.values("outputs", 0)) < 1e-4);

  batch.gradients = stored.logits.data() + 1;
  CHECK(outcome(asr_ctc_loss(stored.context.raw, &batch)) == Mentions{"overlap"});
  batch.gradients = nullptr;
  batch.blank = 0;
  CHECK(outcome(asr_ctc_loss(stored.context.raw, &batch)) == Mentions{"the blank is 0"});
  batch.frames = 7;
  CHECK(outcome(asr_ctc_loss(stored.context.raw, &batch)) == Mentions{"has 8 frames, but the logits have 7"});
}

TEST_CASE("The transducer loss gives torchaudio's, padded or packed", "[capi]") {
  StoredLoss stored("transducer");
  const std::vector<float> padded = padded_joint(stored);
  asr_batch batch = stored.batch(padded, ASR_BATCH_MAJOR, 4);
  REQUIRE(outcome(asr_transducer_loss(stored.context.raw, &batch)) == "done");
  CHECK(largest_difference(stored.losses, stored.values("outputs", 0)) < 1e-4);
  const std::vector<float> gradients = stored.gradients.to_host(stored.owner);
  std::vector<float> of_bias(4);
  std::vector<float> packed;
  std::vector<float> of_packed;
  for (std::size_t i = 0; i < padded.size(); ++i) {
    of_bias[i % 4] += gradients[i] * stored.values("upstream", 0)[i / 100];
    if (std::isnan(padded[i])) continue;
    packed.push_back(padded[i]);
    of_packed.push_back(gradients[i]);
  }
  CHECK(largest_difference(of_bias, stored.values("gradients", 3)) < 1e-4);

  batch = stored.batch(packed, ASR_PACKED, 4);
  REQUIRE(outcome(asr_transducer_loss(stored.context.raw, &batch)) == "done");
  CHECK(stored.gradients.to_host(stored.owner) == of_packed);
}

TEST_CASE("The TDT loss on a caller's buffers gives transformers' losses and gradients", "[capi]") {
  StoredLoss stored("tdt_logits");
  std::vector<float> expected = stored.values("gradients", 0);
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] /= stored.values("upstream", 0)[i / 72];
  const asr_batch batch = stored.batch(stored.values("inputs", 0), ASR_BATCH_MAJOR, 3);
  const std::vector<std::int32_t> durations{0, 1, 3};
  asr_tdt_options options{durations.data(), 3, 0.05F};
  REQUIRE(outcome(asr_tdt_loss(stored.context.raw, &batch, &options)) == "done");
  CHECK(largest_difference(stored.losses, stored.values("outputs", 0)) < 1e-4);
  CHECK(largest_difference(stored.gradients.to_host(stored.owner), expected) < 1e-4);

  options.duration_count = 0;
  CHECK(outcome(asr_tdt_loss(stored.context.raw, &batch, &options)) == Mentions{"duration_count"});
  options = {.duration_count = 3};
  CHECK(outcome(asr_tdt_loss(stored.context.raw, &batch, &options)) == Mentions{"durations is null"});
}

}  // namespace asr::test
