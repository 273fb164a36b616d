// Audio from pipes, and asr decode --stream.

#include <fcntl.h>
#include <sndfile.h>
#include <sys/stat.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <sstream>

#include "asr/data/audio.h"
#include "asr/data/live_audio.h"
#include "support/catch.h"
#include "support/process.h"
#include "support/sounds.h"
#include "support/tones.h"

namespace asr::test {
namespace {

std::vector<float> read_piped(std::string_view bytes, std::size_t at_a_time = 1, bool is_told_bare = false) {
  LiveAudio audio("pipe", 16000, is_told_bare);
  std::vector<float> samples;
  for (std::size_t at = 0; at < bytes.size(); at += at_a_time)
    audio.feed(bytes.substr(at, at_a_time), samples);
  audio.finish(samples);
  return samples;
}

std::string bare_bytes(std::span<const float> samples) {
  return encode_sound(samples, SF_FORMAT_RAW | SF_FORMAT_PCM_16 | SF_ENDIAN_LITTLE);
}

Arguments streaming(const Arguments& more) {
  return Arguments{"decode", "--model", stored_file("stream-v1.safetensors"), "--stream"} + more;
}

}  // namespace

TEST_CASE("A pipe's WAV, a byte at a time, is what libsndfile reads from the file", "[streaming]") {
  const Scratch folder;
  std::vector<float> ramp(3001);
  for (std::size_t i = 0; i < ramp.size(); ++i)
    ramp[i] = std::pow((static_cast<float>(i) - 1500) / 1501, 3.0F);
  for (const int container : {SF_FORMAT_WAV, SF_FORMAT_WAVEX}) {
    for (const int encoding : {SF_FORMAT_PCM_U8, SF_FORMAT_PCM_16, SF_FORMAT_PCM_24, SF_FORMAT_PCM_32,
                               SF_FORMAT_FLOAT, SF_FORMAT_DOUBLE, SF_FORMAT_ULAW, SF_FORMAT_ALAW}) {
      CAPTURE(container, encoding);
      const std::string bytes = encode_sound(ramp, container | encoding);
      const std::vector<float> once = read_audio(folder.write("ramp.wav", bytes), 16000);
      CHECK(largest_difference(read_piped(bytes), once) < 1e-7);
      std::vector<float> twice = once;
      twice.insert(twice.end(), once.begin(), once.end());
      CHECK(largest_difference(read_piped(bytes + bytes, 1000), twice) < 1e-7);
    }
  }
  CHECK(largest_difference(read_piped(bare_bytes(ramp)), ramp) < 1e-4);
  CHECK(read_piped(bare_bytes(std::span(ramp).first(2))).size() == 2);
}

TEST_CASE("A pipe's WAV may state no length, and its channels are mixed", "[streaming]") {
  const std::string stereo = wav_bytes(std::vector<float>{1, 0, 0.25, 0.75, -1, 0}, 16000, 2);
  for (const std::string& length :
       {std::string(4, '\0'), std::string(4, '\xFF'), std::string("\0\xF0\xFF\x7F", 4)})
    CHECK(read_piped(std::string(stereo).replace(stereo.find("data") + 4, 4, length)) ==
          std::vector<float>{0.5, 0.5, -0.5});
}

TEST_CASE("A format that cannot be streamed through a pipe is refused, with a hint", "[streaming]") {
  const std::vector<float> samples = speak("a");
  const auto fault = [](const std::string& bytes) { return error_of([&] { read_piped(bytes, 100); }); };
  const std::string flac = encode_sound(samples, SF_FORMAT_FLAC | SF_FORMAT_PCM_16);
  CHECK(fault(flac) == Mentions{"pipe: is neither WAV nor raw PCM", "ffmpeg"});
  CHECK(error_of([&] { read_piped(flac, 100, true); }) == Mentions{"neither WAV nor raw PCM"});
  const std::string like_mp3 = "\xFF\xFB" + std::string(98, '\1');
  CHECK(fault(like_mp3) == Mentions{"MP3", "give its sample rate"});
  CHECK(read_piped(like_mp3, 100, true).size() == 50);
  CHECK(fault(encode_sound(samples, SF_FORMAT_WAV | SF_FORMAT_IMA_ADPCM)) ==
        Mentions{"compressed WAV", "ffmpeg"});
  CHECK(fault("") == Mentions{"before any audio"});
  CHECK(fault(wav_bytes(samples).substr(0, 1000)) == Mentions{"cut short"});
  CHECK(fault(wav_bytes(samples) + wav_bytes(samples, 8000)) == Mentions{"from 16000 Hz to 8000 Hz"});
  CHECK(fault(wav_bytes(std::vector{std::nanf("")})) == Mentions{"NaN"});
}

TEST_CASE("asr decode --stream reads raw PCM, WAV and files alike", "[streaming]") {
  const std::vector<float> samples = speak("cab");
  CHECK(run_asr(streaming({"-"}), bare_bytes(samples)).out == "cab\n");
  CHECK(run_asr(streaming({"-", "--rate", "22050"}), bare_bytes(resample(samples, 16000, 22050))).out ==
        "cab\n");
  CHECK(run_asr(streaming({"-"}), wav_bytes(resample(samples, 16000, 22050), 22050)).out == "cab\n");
  CHECK(run_asr(streaming({"-"}), std::string(9000, '\0')).out == "\n");

  const Outcome cut = run_asr(streaming({"-"}), wav_bytes(speak("cab..")).substr(0, 42'000));
  CHECK((cut.status == 1 && cut.out == "cab\n"));
  CHECK(cut.err == Mentions{"standard input: is cut short"});
  CHECK(run_asr({"decode", "--model", stored_file("whisper"), "--no-guards", "--stream", "-"}).err ==
        Mentions{"cannot stream, because"});
  for (const Arguments& wrong :
       {streaming({"a", "b"}), streaming({"-", "--partials"}), Arguments{"decode", "-", "--pause", "2"}})
    CHECK(run_asr(wrong).status == 2);
}

TEST_CASE("A stream's utterances make one file of each format", "[streaming]") {
  const Scratch folder;
  const std::string talk = folder.write(
      "talk.flac", encode_sound(speak("cab............ba c"), SF_FORMAT_FLAC | SF_FORMAT_PCM_16));
  CHECK(run_asr(streaming({talk})).out == "cab\nba c\n");
  CHECK(run_asr(streaming({talk, "--format", "srt"})).out == Mentions{"1\n00:00:00,", "cab\n\n2\n00:00:01,"});
  const std::string vtt = run_asr(streaming({talk, "--format", "vtt"})).out;
  CHECK((vtt.rfind("WEBVTT") == 0 && vtt.ends_with("ba c\n\n")));

  const std::string wav = folder.write("talk.raw", bare_bytes(speak("cab............ba c")));
  std::istringstream lines(
      run_asr(streaming({wav, "--rate", "16000", "--format", "json", "--partials"})).out);
  std::string seen;
  for (std::string line; std::getline(lines, line);) {
    const auto object = nlohmann::json::parse(line);
    seen += object["text"].get<std::string>() + (object["final"].get<bool>() ? "! " : "? ");
  }
  CHECK(seen == Mentions{"cab? cab! b", "ba c! "});
}

TEST_CASE("An interrupt ends the last utterance of a pipe that is still open", "[streaming]") {
  const Scratch folder;
  REQUIRE(mkfifo((folder / "microphone").c_str(), 0600) == 0);
  // Opening a named pipe for writing would block until it has a reader.
  const Descriptor idle_reader(open((folder / "microphone").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  File microphone(folder / "microphone", File::Mode::append);
  Program program(streaming({folder / "microphone", "--pause", "30"}));
  // This is more than the pipe's buffer holds, so the program has read the spoken word when the write
  // returns.
  microphone.write(bare_bytes(speak("cab" + std::string(40, '.'))));
  program.signal(SIGINT);
  const Outcome outcome = program.wait();
  CHECK((outcome.status == 0 && outcome.out == "cab\n"));
}

}  // namespace asr::test
