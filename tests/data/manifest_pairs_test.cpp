// Tests that each transcript is paired with the right audio, in every manifest layout.

#include <fmt/format.h>

#include <numbers>

#include "asr/data/audio_stream.h"
#include "asr/data/live_audio.h"
#include "asr/data/manifest.h"
#include "support/catch.h"
#include "support/files.h"

namespace asr::test {
namespace {

// Returns a WAV file in which each sample's value is its time in seconds divided by 100. The second channel
// is one second ahead.
std::string clock_wav(double seconds, int channels = 1) {
  std::vector<float> samples;
  for (int frame = 0; frame < seconds * 1000; ++frame) {
    for (int channel = 0; channel < channels; ++channel)
      samples.push_back(static_cast<float>(frame + (1000 * channel)) / 1e5F);
  }
  return wav_bytes(samples, 1000, channels);
}

// Returns "text@start+length" for each row of a manifest, measured from the row's decoded audio, and a "!"
// for each skipped row.
std::string pairs_in(const std::string& path, std::string_view split = every_split) {
  const Manifest manifest = read_manifest(path, Wanted::both, split);
  std::string pairs;
  for (const Utterance& row : manifest.utterances) {
    const std::vector<float> samples = AudioStream(row.audio, 1000, row.excerpt).read_rest();
    pairs += fmt::format("{}@{:.1f}+{:.1f} ", row.text.substr(0, row.text.find('\n')), 100 * samples[0],
                         static_cast<double>(samples.size()) / 1000);
  }
  return pairs + std::string(manifest.skipped.size(), '!');
}

}  // namespace

TEST_CASE("Start and end times apply to a file with a single row, unless the clips are already cut",
          "[manifest]") {
  const Scratch folder;
  for (const char* name : {"two.wav", "other.wav"}) folder.write(name, clock_wav(6.9));
  folder.write("cut.wav", clock_wav(2));
  const auto table = [&](const std::string& rows) {
    return pairs_in(folder.write("list.csv", "path,start,end,text\n" + rows));
  };
  CHECK(table("two.wav,0,4,a\ntwo.wav,4,6.9,b\nother.wav,4,6.9,c\n") == "a@0.0+4.0 b@4.0+2.9 c@4.0+2.9 ");
  CHECK(table("two.wav,0,4,a\nother.wav,4,6.9,c\n") == "a@0.0+4.0 c@4.0+2.9 ");
  CHECK(table("cut.wav,70,72,a\n") == "a@0.0+2.0 ");
  CHECK(table("cut.wav,0.5,2.4,a\n") == "a@0.0+2.0 ");
  CHECK(table("cut.wav,0,1.4,a\n") == "a@0.0+1.4 ");
  CHECK(error_of([&] { table("two.wav,1500,2500,ms\n"); }) == Mentions{"correct the row's times"});
  CHECK(pairs_in(folder.write("list.jsonl", R"({"audio_filepath": "two.wav", "duration": 4.0, "text": "a"}
                                               {"audio_filepath": "other.wav", "duration": 6, "text": "rounded"}
                                               {"audio_filepath": "cut.wav", "duration": 2000, "text": "ms"})")) ==
        "a@0.0+4.0 rounded@0.0+6.9 ms@0.0+2.0 ");
}

TEST_CASE("A manifest's channel column selects a channel, whether it counts from 0, from 1 or by name",
          "[manifest]") {
  const Scratch folder;
  folder.write("call.wav", clock_wav(1, 2));
  const auto sides = [&](const char* first, const char* second) {
    return pairs_in(folder.write(
        "list.csv", fmt::format("path,Channel,text\ncall.wav,{},a\ncall.wav,{},b\n", first, second)));
  };
  for (const auto& [first, second] : {std::pair{"0", "1"}, {"1", "2"}, {"A", "B"}, {"left", "right"}})
    CHECK(sides(first, second) == "a@0.0+1.0 b@1.0+1.0 ");
  CHECK(pairs_in(folder.write("list.json",
                              R"([{"path": "call.wav", "text": "a", "channel": 0, "split": "train"},)"
                              R"( {"path": "call.wav", "text": "b", "channel": 1, "split": "test"}])"),
                 "test") == "b@1.0+1.0 ");
  CHECK(sides("BBC", "1") == "a@0.5+1.0 b@0.5+1.0 ");
}

TEST_CASE("A manifest's split column gives train, dev and test their own rows", "[manifest]") {
  const Scratch folder;
  folder.write("audios/a.wav", clock_wav(1));
  const std::string path = folder.write(
      "ss.tsv",
      "client_id\taudio_file\ttranscription\tsplit\nx\ta.wav\tone\ttrain\nx\ta.wav\ttwo\tValidation\n"
      "x\ta.wav\tthree\ttest\nx\t\tbroken\tunassigned\n");
  CHECK(pairs_in(path, "train") == "one@0.0+1.0 ");
  CHECK(pairs_in(path, "dev") == "two@0.0+1.0 ");
  CHECK(pairs_in(path + ":test", "train") == "three@0.0+1.0 ");
  CHECK(pairs_in(path + ":all", "train") == "one@0.0+1.0 two@0.0+1.0 three@0.0+1.0 !");
  CHECK(read_manifest(path, Wanted::both, "test").notes.at(0) == Mentions{"ss.tsv", "split test"});
  CHECK(error_of([&] { pairs_in(path + ":eval2"); }) ==
        Mentions{"no split eval2", "test, train", "ss.tsv:SPLIT"});
  CHECK(pairs_in(folder.write("one.csv", "path,text,split\naudios/a.wav,only,test\n"), "train") ==
        "only@0.0+1.0 ");
}

TEST_CASE("LJSpeech, Hugging Face audio folders and clips with text files are read unmodified",
          "[manifest]") {
  const Scratch folder;
  for (const char* name : {"lj/wavs/u1.wav", "hf/data/u1.wav", "pairs/deep/u1.wav", "pairs/u2.wav"})
    folder.write(name, clock_wav(1));
  for (const char* rows : {"u1|\"2 cats\"|\"two cats\"\n", "u1|\"two cats\"\r\n", "u1|7|\"two cats\"|\n",
                           R"("u1"|"""two cats""")", "wavs/u1.wav|\"two cats\"|speaker_number_7\n"}) {
    CHECK(pairs_in(folder.write("lj/metadata.csv", rows)) == "\"two cats\"@0.0+1.0 ");
    CHECK(pairs_in(folder / "lj") == "\"two cats\"@0.0+1.0 ");
  }
  folder.write("hf/metadata.csv", "audio_file_name,transcription\ndata/u1.wav,one\n");
  CHECK(pairs_in(folder / "hf") == "one@0.0+1.0 ");

  folder.write("pairs/deep/u1.txt", "\xEF\xBB\xBFone\r\n");
  CHECK(pairs_in(folder / "pairs") == "one@0.0+1.0 !");
  CHECK(pairs_in(folder.write(
            "paths.csv",
            "path,text\npairs/u2.wav,pairs/deep/u1.txt\npairs/u2.wav,lost.txt\npairs/u2.wav,open notes.txt\n"
            "pairs/u2.wav,pairs/u2.wav\n")) == "one@0.0+1.0 open notes.txt@0.0+1.0 !!");
  folder.write("pairs/train/u3.wav", "");
  CHECK(error_of([&] { pairs_in(folder / "pairs"); }) == Mentions{"folder of splits"});
}

TEST_CASE("A Lhotse cut gives one manifest row for each supervision", "[manifest]") {
  const Scratch folder;
  folder.write("call.wav", clock_wav(9, 2));
  const std::string recording =
      R"("recording": {"id": "r", "duration": 9, "sources": [{"type": "file", "channels": [0, 1], "source": "call.wav"}])";
  const std::string said =
      R"("supervisions": [{"id": "s", "start": 0.5, "duration": 1, "channel": 1, "text": "one"}, {"id": "t", "start": 2, "duration": 2, "channel": 1, "text": "two"}])";
  const std::string cut = R"({"id": "c", "start": 3, "duration": 5, "channel": 1, "type": "MonoCut", )";
  CHECK(pairs_in(folder.write("cuts.jsonl", cut + said + ", " + recording + "}}\n" + cut + said + ", " +
                                                recording + R"(, "transforms": [{"name": "Speed"}]}})" +
                                                "\n" + R"({"type": "MixedCut", "tracks": []})")) ==
        "one@4.5+1.0 two@6.0+2.0 !!!");
}

TEST_CASE("Stereo channels in opposite phase do not cancel when downmixed, in a file or a stream",
          "[manifest]") {
  const Scratch folder;
  const float sign = GENERATE(1.0F, -1.0F);
  std::vector<float> tone;
  std::vector<float> stereo;
  for (int i = 0; i < 16000; ++i) {
    const auto wave = [&](double hz) {
      return static_cast<float>(std::sin(2 * std::numbers::pi * hz * i / 16000));
    };
    tone.push_back(0.2F * wave(700));
    // The hum has the opposite polarity to the tone in the second channel, so that the correct downmix
    // cancels it.
    const float hum = 0.3F * wave(50);
    stereo.insert(stereo.end(), {tone.back() + hum, sign * (tone.back() - hum)});
  }
  const std::string bytes = wav_bytes(stereo, 16000, 2);
  std::vector<float> live;
  LiveAudio("pipe", 16000, false).feed(bytes, live);
  for (const std::vector<float>& mono : {AudioStream(folder.write("a.wav", bytes), 16000).read_rest(), live})
    CHECK(largest_difference(std::span(mono).subspan(320), std::span(tone).subspan(320)) < 1e-6);
}

}  // namespace asr::test
