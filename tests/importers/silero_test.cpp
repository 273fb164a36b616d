// Silero VAD: its download, its network, and what Whisper's decoding does with it.

#include "asr/importers/silero.h"

#include <nlohmann/json.hpp>

#include "asr/data/audio.h"
#include "asr/importers/load_model.h"
#include "hub/assets.h"
#include "support/catch.h"
#include "support/hub.h"
#include "support/speech.h"

namespace asr::test::silero {
namespace {

// It is a download of 7 MB, once.
std::shared_ptr<const VoiceDetector> real_detector() {
  const Variable usual("ASR_VAD", "");
  const OptionalVoiceDetector loaded = load_voice_detector({});
  if (!loaded.detector) skip(loaded.warning);
  return loaded.detector;
}

std::vector<float> stored_probabilities(const std::string& name) {
  return nlohmann::json::parse(read_file(stored_file("silero.json")))[name].get<std::vector<float>>();
}

std::vector<float> speech_clip() { return read_audio(shared("an4/audio/an77-fjam-b.flac"), 16000); }

std::vector<float> chords(std::size_t seconds) {
  std::vector<float> chord(seconds * 16000);
  for (std::size_t i = 0; i < chord.size(); ++i) {
    const auto time = static_cast<float>(i);
    chord[i] = 0.2F * (std::sin(0.17F * time) + std::sin(0.26F * time)) * static_cast<float>(i % 4000) / 4000;
  }
  return chord;
}

}  // namespace

TEST_CASE("Voice needs three likely frames, and extends over the possible ones", "[long-recordings]") {
  const std::vector<float> probabilities{0, 0.9F, 0.9F, 0.3F, 0.1F, 0.2F, 0.6F, 0.3F, 0.6F, 0.6F, 0.2F};
  const std::vector<SampleRange> voice = ranges_of_voice(probabilities, 5200);
  REQUIRE(voice.size() == 1);
  CHECK(voice[0].begin == Index{5} * 512);
  CHECK(voice[0].end == 5200);
}

TEST_CASE("An asset is downloaded once, checked, and replaced if it is damaged", "[hub]") {
  const Scratch folder;
  folder.write("file.whl", "abc");
  Hub hub(folder / "");
  const Variable token("HF_TOKEN", "secret");
  const hub::Asset asset{std::getenv("HF_ENDPOINT") + std::string("owner/tiny/resolve/main/file.whl"),
                         "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad", 3};
  const auto fetch = [&] { return std::string(asset.fetch({}).bytes()); };
  hub.behave({.token = "secret"});
  CHECK(error_of(fetch) == Mentions{"file.whl", "status 401"});  // The hub's token was not sent.
  hub.behave({});
  CHECK(fetch() == "abc");
  hub.requests();
  CHECK(fetch() == "abc");
  CHECK(hub.requests().empty());

  std::filesystem::resize_file(asset.path(), 2);
  folder.write("file.whl", "abd");
  CHECK(error_of(fetch) == Mentions{"checksum"});
  folder.write("file.whl", "abcd");
  CHECK(error_of(fetch) == Mentions{"too long"});
  folder.write("file.whl", "abc");
  CHECK(fetch() == "abc");
}

TEST_CASE("Whisper decodes offline without the VAD and says so, but a wrong ASR_VAD is an error", "[hub]") {
  const Hub empty_cache(stored_file("whisper"));
  const Variable offline("HF_HUB_OFFLINE", "1");
  const auto decode_with = [](const std::string& vad) {
    const Variable chosen("ASR_VAD", vad);
    return run_asr({"decode", "--model", stored_file("whisper"), stored_file("tones.wav")});
  };
  const Outcome without = decode_with("");
  CHECK(without.status == 0);
  CHECK(without.err == Mentions{"without Silero VAD", "HF_HUB_OFFLINE", "ASR_VAD"});
  CHECK(decode_with("none").err.find("Silero") == std::string::npos);
  const Outcome wrong = decode_with(stored_file("model-v1.safetensors"));
  CHECK(wrong.status == 1);
  CHECK(wrong.err == Mentions{"ASR_VAD", "model-v1.safetensors", "stft_conv.weight"});
}

TEST_CASE("The VAD gives the probabilities of Silero's own ONNX model", "[silero]") {
  const std::shared_ptr<const VoiceDetector> detector = real_detector();
  const std::vector<float> tones = read_audio(stored_file("tones.wav"), 16000);
  CHECK(largest_difference(detector->probabilities(tones), stored_probabilities("tones")) < 1e-4);
  CHECK(detector->find_voice({}).empty());
  // Three copies take the LSTM's state from one block of frames into the next.
  const std::vector<float> clip = speech_clip();
  std::vector<float> speech;
  for (int i = 0; i < 3; ++i) speech.insert(speech.end(), clip.begin(), clip.end());
  CHECK(largest_difference(detector->probabilities(speech), stored_probabilities("speech")) < 1e-4);
}

TEST_CASE("The VAD finds speech however soft it is", "[silero]") {
  const std::shared_ptr<const VoiceDetector> detector = real_detector();
  for (const float gain : {1.0F, 0.003F}) {
    std::vector<float> samples = speech_clip();
    for (float& sample : samples) sample *= gain;
    Index voiced = 0;
    for (const SampleRange& range : detector->find_voice(samples)) voiced += range.length();
    CAPTURE(gain);
    CHECK(2 * voiced > std::ssize(samples));
  }
}

TEST_CASE("With the VAD, a model that would write words for anything writes them only for speech",
          "[silero]") {
  real_detector();
  const Scratch folder;
  std::vector<float> speech = speech_clip();
  speech.resize(32000);
  const auto has_words = [&](const std::vector<float>& samples, const Arguments& options) {
    const Variable usual("ASR_VAD", "");
    const std::string path = folder.write("clip.wav", wav_bytes(samples));
    const Outcome outcome = run_asr(Arguments{"decode", "--model", stored_file("whisper"), path} + options);
    REQUIRE(outcome.status == 0);
    return outcome.out != "\n";
  };
  CHECK(has_words(chords(2), {"--no-guards"}));
  CHECK_FALSE(has_words(chords(2), {}));
  CHECK(has_words(speech, {}));
}

TEST_CASE("A clip keeps its n-best list when a long pause is cut off it", "[silero]") {
  real_detector();
  const Variable usual("ASR_VAD", "");
  std::vector<float> samples = read_audio(shared("an4/audio/an76-fjam-b.flac"), 16000);
  Random random(1);
  for (int i = 0; i < 7 * 16000; ++i) samples.push_back(random.uniform(-0.002F, 0.002F));
  const Scratch folder;
  const Outcome outcome = run_asr({"decode", "--model", stored_file("whisper"), "--n-best", "2", "--format",
                                   "json", folder.write("clip.wav", wav_bytes(samples))});
  CHECK(nlohmann::json::parse(outcome.out)["alternatives"].size() == 2);
}

TEST_CASE("whisper-tiny hears English behind an accent, and keeps a lone word between music and hum",
          "[silero]") {
  real_detector();
  const Variable usual("ASR_VAD", "");
  const std::string model = "openai/whisper-tiny";  // 150 MB
  try {
    load_model(model);
  } catch (const HubUnreachable& error) {
    skip(error.what());
  }
  const auto decode = [&](const Arguments& arguments) {
    return nlohmann::json::parse(
        run_asr(Arguments{"decode", "--model", model, "--format", "json"} + arguments).out);
  };
  const std::string accented = shared("speech/accented/audio/096140004.opus");
  CHECK(decode({accented, "--no-guards"})["language"] == "zh");
  CHECK(decode({accented})["language"] == "en");

  std::vector<float> samples = chords(20);
  const std::vector<float> yes = read_audio(shared("an4/audio/an76-fjam-b.flac"), 16000);
  samples.insert(samples.end(), yes.begin(), yes.end());
  for (int i = 0; i < 40 * 16000; ++i)
    samples.push_back(0.05F * std::sin(0.0393F * static_cast<float>(i % 160)));
  const Scratch folder;
  const nlohmann::json words =
      decode({folder.write("long.wav", wav_bytes(samples)), "--language", "en"})["words"];
  INFO(words.dump());
  REQUIRE(words.size() == 1);
  CHECK(words[0]["word"].get<std::string>().starts_with("Yes"));
  CHECK(std::abs(words[0]["start"].get<double>() - 20.3) < 0.4);
}

}  // namespace asr::test::silero
