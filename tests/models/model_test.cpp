#include "asr/models/model.h"

#include "asr/core/file.h"
#include "asr/importers/load_model.h"
#include "asr/kernels/back_end.h"
#include "asr/models/recognizer.h"
#include "asr/selftest/case.h"
#include "fuzz/targets.h"
#include "support/catch.h"
#include "support/machine.h"
#include "support/tones.h"

namespace asr::test {

TEST_CASE("A model of format version 1 transcribes, with the right word times", "[model]") {
  Context ctx;
  const Recognizer recognizer(ctx, stored_file("model-v1.safetensors"));
  const Transcript transcript = recognizer.transcribe(speak("cab bba c"));
  REQUIRE(transcript.text == "cab bba c");
  CHECK(std::abs(transcript.words[1].start - (5 * tone_seconds)) < tone_seconds);
  CHECK(std::abs(transcript.words[1].end - (8 * tone_seconds)) < tone_seconds);
  CHECK(transcript.words[1].confidence > 0.5);
  CHECK(recognizer.normalize("A, b") == "a b");

  const std::vector<std::vector<float>> batch{
      speak("ab ca cc"), {}, std::vector<float>(9000), {0.1F, 0.2F}, speak("b ac")};
  std::vector<std::string> texts;
  for (const Transcript& each : recognizer.transcribe_batch(batch)) texts.push_back(each.text);
  CHECK(texts == std::vector<std::string>{"ab ca cc", "", "", "", "b ac"});
  CHECK(error_of([&] { recognizer.transcribe(std::vector(900, std::nanf(""))); }) == Mentions{"NaN"});
}

TEST_CASE("An utterance scores the same alone and in a batch", "[model][gemm]") {
  for (const Precision precision : {Precision::f32, Precision::automatic}) {
    Context ctx(Device::cpu(), strict(precision));
    const Model model(ctx, {Architecture::find("ds2-small"), {}, Alphabet(U"abc ")}, 1);
    std::vector<std::vector<float>> features;
    for (const Index frames : {37, 1, 150, 64, 149, 5, 90}) {
      features.push_back(selftest::random_input(std::to_string(frames), {frames, 80}).values);
    }
    const Sequence together = model.head().project(ctx, model.encode(ctx, features));
    for (Index row = 0; row < together.batch(); ++row) {
      const std::vector<float> alone =
          model.head()
              .project(ctx, model.encode(ctx, std::span(features).subspan(row, 1)))
              .values.to_host(ctx);
      std::vector<float> batched = together.values.slice(row, row + 1).to_host(ctx);
      batched.resize(together.lengths.host()[row] * together.width());
      // In bf16 a last-bit difference would grow at the next rounding, so there must be none.
      CHECK(largest_difference(alone, batched) <=
            (kernels::start_back_end(ctx).precision == Precision::bf16 ? 0 : 2e-5));
    }
  }
}

TEST_CASE("A saved model opens whole, and any damage to it is noticed", "[model]") {
  const Scratch folder;
  Context ctx;
  const Architecture tiny =
      Architecture::parse("features.bands = 2\nlayer = [{type = 'linear', outputs = 3}]", "text");
  const Model model(ctx, {tiny, {TextRules::Case::upper, "-\""}, Alphabet(U"Я\"\\ ")}, 7);
  model.save(ctx, folder / "best.safetensors");

  const Model opened(ctx, load_model(folder / ""));
  CHECK(opened.description().text_rules.normalize("я-'я\"") == "Я-Я\"");
  CHECK(opened.description().vocabulary.encode("\\Я") == std::vector<std::int32_t>{2, 0});
  const std::vector<std::vector<float>> features{{1, 2, 3, 4}};
  CHECK(opened.head().project(ctx, opened.encode(ctx, features)).values.to_host(ctx) ==
        model.head().project(ctx, model.encode(ctx, features)).values.to_host(ctx));

  const std::string bytes = read_file(folder / "best.safetensors");
  const auto error = [&](const std::string& changed) {
    return error_of([&] { return load_model(folder.write("bad", changed)); });
  };
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string flipped = bytes;
    flipped[at] = static_cast<char>(flipped[at] ^ (1 << (at % 8)));
    REQUIRE(error(flipped) == Mentions{folder / "bad: is damaged"});
    REQUIRE(error(bytes.substr(0, at)) == Mentions{folder / "bad", "cut short"});
  }
  CHECK(error(resealed(std::string(bytes).replace(bytes.find("[3,2]"), 5, "[1e9]"))) ==
        Mentions{"whole numbers"});
  std::string newer = bytes;
  newer[newer.find(R"("format_version":"1")") + 18] = '7';
  CHECK(error(resealed(newer)) == Mentions{"version 7", "newer asr"});
  CHECK(error(read_file(stored_file("checkpoint-v1.safetensors"))) == "no error");
  CHECK(error_of([] { TensorFile(stored_file("checkpoint-v1.safetensors"), StoredModel::format); }) ==
        Mentions{"asr-checkpoint", "not an asr-model"});
  CHECK(error("version https://git-lfs.github.com/spec/v1") == Mentions{"git lfs pull"});
}

}  // namespace asr::test
