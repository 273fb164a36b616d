// Calls with a speaker on each channel.

#include "asr/models/recognizer.h"
#include "support/catch.h"
#include "support/speech.h"

namespace asr::test {
namespace {

// The second speaker starts while the first is talking, and the first answers after a pause.
std::string call_bytes(double pause_seconds) {
  ToneRecording first;
  first.say("ab c cab ");
  first.pause(pause_seconds);
  first.say("ba");
  ToneRecording second;
  second.pause(0.3);
  second.say("ca bac b");
  second.pause(pause_seconds + 1);
  std::vector<float> frames;
  for (std::size_t i = 0; i < first.samples.size(); ++i)
    frames.insert(frames.end(), {first.samples[i], second.samples[i]});
  return wav_bytes(frames, 16000, 2);
}

}  // namespace

TEST_CASE("Split channels give one result in time order, with the channel in every format", "[decoding]") {
  const Scratch folder;
  const std::string call = folder.write("call.wav", call_bytes(1.5));
  const Arguments decode = with_model("decode") + Arguments{call, "--channels"};
  const auto split = [&](const std::string& format) {
    return run_asr(decode + Arguments{"split", "--format", format}).out;
  };
  CHECK(split("text") == "[1] ab c cab\n[2] ca bac b\n[1] ba\n");
  CHECK(split("srt") == Mentions{"\n[1] ab c cab\n\n2\n", "\n[2] ca bac b\n\n3\n", "\n[1] ba\n"});
  CHECK(split("ctm") == Mentions{"call 1 0.", "\ncall 2 0."});

  const nlohmann::json result = nlohmann::json::parse(split("json"));
  CHECK(result["text"] == "ab c cab ca bac b ba");
  CHECK(std::ranges::is_sorted(word_starts_in(result["words"])));
  std::vector<int> channels;
  for (const nlohmann::json& word : result["words"]) channels.push_back(word["channel"]);
  CHECK(std::ranges::count(channels, 2) == 3);
  CHECK(result["turns"].at(1)["channel"] == 2);
  CHECK(result["turns"].at(1)["text"] == "ca bac b");

  CHECK(run_asr(decode + Arguments{"2"}).out == "ca bac b\n");
  CHECK(run_asr(decode + Arguments{"3"}).err == Mentions{"call.wav: has no channel 3"});
  CHECK(run_asr(decode + Arguments{"0"}).status == 2);
  const std::string list = folder.write("list.csv", "path,text,channel\ncall.wav,ca bac b,B\n");
  CHECK(run_asr(with_model("decode") + Arguments{"--manifest", list, "--channels", "split"}).out ==
        call + "\tca bac b\n");
  CHECK(run_asr(with_model("eval") + Arguments{"--channels", "2", "--manifest",
                                               folder.write("plain.csv", "path,text\ncall.wav,ca bac b\n")})
            .out == Mentions{"WER 0.00%"});
}

TEST_CASE("The library splits the channels of bytes, and keeps the number after a silent one", "[decoding]") {
  std::vector<float> frames;
  for (const float sample : speak("ab c")) frames.insert(frames.end(), {0.0F, sample});
  const std::string bytes = wav_bytes(frames, 16000, 2);
  const std::vector<AudioInput> inputs(2, AudioInput::bytes(bytes));
  Context ctx(Device::cpu());
  const Recognizer recognizer(ctx, stored_file("model-v1.safetensors"));
  const auto transcribe = [&](ChannelOptions channels) {
    Transcript last;
    recognizer.transcribe_each(inputs,
                               [&](std::size_t, Recognition result) { last = std::move(result.transcript); },
                               {.channels = channels});
    return last;
  };
  const Transcript split = transcribe({.split = true});
  CHECK(split.text == "ab c");
  CHECK(split.words.at(0).channel == 2);
  CHECK(transcribe({.only = 1}).text.empty());
  CHECK(transcribe({.only = 2}).text == "ab c");
}

}  // namespace asr::test
