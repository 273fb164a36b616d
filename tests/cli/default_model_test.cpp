// The model that is used without --model. A mock hub serves a tiny model under its name.

#include "asr/importers/pinned_files.h"
#include "support/catch.h"
#include "support/hub.h"
#include "support/speech.h"

namespace asr::test {

TEST_CASE("The default model is announced and downloaded once, and then needs no network", "[hub]") {
  const std::string model = stored_file("wav2vec2/group");
  const std::string clip = stored_file("tones.wav");
  Hub hub(model, default_model.name);
  const Outcome first = run_asr({"decode", clip});
  CHECK(first.status == 0);
  CHECK(first.out == run_asr({"decode", "--model", model, clip}).out);
  CHECK(first.err.substr(0, first.err.find("downloading")) ==
        Mentions{"nvidia/parakeet-tdt-0.6b-v3", "2.5 GB", "CC-BY-4.0", "only these 25 languages"});
  CHECK(hub.requests() == Mentions{"GET model.safetensors"});

  const Outcome second = run_asr({"decode", clip});
  CHECK(second.out == first.out);
  CHECK(second.err.find("CC-BY") == std::string::npos);
  const Scratch folder;
  const std::string manifest = folder.write("set.csv", "wav_filename,transcript\n" + clip + ",cab\n");
  CHECK(run_asr({"eval", "--manifest", manifest}).out == Mentions{"WER"});
  CHECK(hub.requests().empty());
}

TEST_CASE("Without --model, Whisper takes what Parakeet cannot do", "[hub]") {
  const std::string clip = stored_file("tones.wav");
  const std::string whisper = stored_file("whisper");
  const std::vector<std::pair<Arguments, DefaultModel>> cases{
      {{"--language", "Japanese"}, default_whisper},
      {{"--prompt", "a"}, default_whisper},
      {{"--language", "de", "--translate"}, default_translator}};
  for (const auto& [options, model] : cases) {
    const Hub hub(whisper, model.name);
    const Arguments command = Arguments{"decode", clip, "--no-guards"} + options;
    const Outcome outcome = run_asr(command);
    CHECK(outcome.status == 0);
    CHECK(outcome.err == Mentions{std::string(model.name_without_commit()), std::string(model.size)});
    CHECK(outcome.out == run_asr(command + Arguments{"--model", whisper}).out);
  }
  const Hub hub(stored_file("wav2vec2/group"), default_model.name);
  const Outcome german = run_asr({"decode", clip, "--language", "de-AT"});
  CHECK(german.err == Mentions{"parakeet", "finds it by itself"});
  CHECK(german.out == run_asr({"decode", clip}).out);
}

TEST_CASE("The default model says when its words are so unsure that the language may be another", "[hub]") {
  const std::string random_model = stored_file("wav2vec2/group");
  const Hub hub(random_model, default_model.name);
  ToneRecording recording;
  for (int i = 0; i < 8; ++i) recording.say("cab ba c ");
  const Scratch folder;
  const std::string clip = folder.write("clip.wav", wav_bytes(recording.samples));
  const Outcome outcome = run_asr({"decode", clip, clip});
  INFO(outcome.out);
  CHECK(outcome.err == Mentions{"clip.wav and 1 more", "unsure", "--language"});
  CHECK(run_asr({"decode", clip, "--model", random_model}).err.find("unsure") == std::string::npos);
}

TEST_CASE("Nothing is downloaded for a command that would fail anyway", "[hub]") {
  Hub hub(stored_file("wav2vec2/group"), default_model.name);
  const Scratch folder;
  const std::string clip = stored_file("tones.wav");
  const std::string lost = folder / "lost.wav";
  folder.write("out/tones.txt", "mine");
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{"decode", lost}, "lost.wav"},
      {{"decode", folder.write("notes.wav", "not audio")}, "notes.wav"},
      {{"decode", clip, clip, "--format", "srt"}, "--out"},
      {{"decode", clip, "--out", folder / "out"}, "--force"},
      {{"decode", clip, "--hot-words", folder / "lost.txt"}, "lost.txt"},
      {{"decode", clip, "--lm-weight", "1"}, "need --lm"},
      {{"decode", clip, "--language", "Klingon"}, "Klingon"},
      {{"decode", clip, "--language", "ja", "--lm", stored_file("words-v1.lm")}, "no language model"},
      {{"decode", lost, "--language", "ja"}, "lost.wav"},
      {{"decode", clip, "--stream", "--translate"}, "cannot stream"},
      {{"decode", clip, "--save-logits", folder / "scores"}, "CTC"},
      {{"decode", clip, "--model", ""}, "--model"},
      {{"eval", "--scoring", "english", "--manifest",
        folder.write("set.csv", "wav_filename,transcript\nlost.wav,a\n")},
       "set.csv:2"},
      {{"align", lost, "--text", "cab"}, "lost.wav"},
      {{"align", clip, "--transcript", folder.write("blank.txt", "\n")}, "no words"}};
  for (const auto& [arguments, message] : cases) {
    const Outcome outcome = run_asr(arguments);
    CHECK(outcome.status > 0);
    CHECK(outcome.err == Mentions{message});
    CHECK(outcome.err.find("CC-BY") == std::string::npos);
    CHECK(hub.requests().empty());
  }
  const Variable offline("HF_HUB_OFFLINE", "1");
  CHECK(run_asr({"decode", clip}).err == Mentions{"HF_HUB_OFFLINE", "asr convert nvidia/"});
}

}  // namespace asr::test
