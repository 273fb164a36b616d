// Recordings that are read through FFmpeg. The tests make them with ffmpeg too.

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <future>

#include "asr/core/child_process.h"
#include "asr/data/audio.h"
#include "asr/data/audio_stream.h"
#include "support/catch.h"
#include "support/sounds.h"
#include "support/speech.h"

namespace asr::test {
namespace {

void run_ffmpeg(const Arguments& arguments) {
  const std::optional<std::filesystem::path> ffmpeg = find_program("ffmpeg");
  if (!ffmpeg) skip("FFmpeg is not installed");
  const Outcome made = Program(Arguments{"-nostdin", "-v", "error"} + arguments, {}, -1, *ffmpeg).wait();
  REQUIRE(made.err.empty());
  REQUIRE(made.status == 0);
}

const Arguments black_picture{"-f", "lavfi", "-i", "color=s=16x16:r=25:d=7"};
const std::string toy_sentence = "ab c cab ba abc b ca bac a cb";

// Writes a shell script that stands in for a program.
std::string write_script(const Scratch& folder, const std::string& name, const std::string& commands) {
  const std::string path = folder.write(name, "#!/bin/sh\n" + commands + "\n");
  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  return path;
}

bool is_running(const std::string& id) {
  std::string status;
  error_of([&] { status = read_file("/proc/" + id.substr(0, id.find('\n')) + "/status"); });
  return !status.empty() && status.find("(zombie)") == std::string::npos;
}

}  // namespace

TEST_CASE("A folder of videos is decoded through FFmpeg, and without it each is reported", "[media]") {
  const Scratch folder;
  const std::string sound = folder.write("all/memo.wav", wav_bytes(speak(toy_sentence)));
  Arguments make = black_picture + Arguments{"-i", sound};
  // Neither an extension nor a name that FFmpeg would take for a protocol or a pattern matters.
  for (const char* name : {"a.flv", "a.mpg", "a.ts", "a.wmv"})
    make = make + Arguments{"-ar", "44100", folder / "all/" + name};
  run_ffmpeg(make + Arguments{"-vn", "-f", "mp4", folder / "all/-concat:a%d", "-vn", folder / "all/a.webm"});

  const Outcome decoded = run_asr(with_model("decode") + Arguments{folder / "all"});
  CHECK(decoded.status == 0);
  const std::string result = "\t" + toy_sentence + "\n";
  for (const std::string name : {"memo.wav", "a.flv", "a.mpg", "a.ts", "a.wmv", "a%d", "a.webm"})
    CHECK(decoded.out == Mentions{name + result});

  const Variable path("PATH", folder / "nothing");
  const Outcome refused = run_asr(with_model("decode") + Arguments{folder / "all"});
  CHECK(refused.status == 1);
  CHECK(refused.out == sound + "\t" + toy_sentence + "\n");
  for (const std::string name : {"a.flv", "a.mpg", "a.ts", "a.wmv", "a%d", "a.webm"})
    CHECK(refused.err == Mentions{name + ": needs FFmpeg", "apt install ffmpeg"});
}

TEST_CASE("Sound that starts late or has a hole keeps the file's clock, in segments too", "[media]") {
  const Scratch folder;
  const std::vector<float> samples = speak(toy_sentence);
  const std::string sound = folder.write("sound.wav", wav_bytes(samples));
  const auto with_hole = [&](const std::string& seconds, const std::string& name) {
    return Arguments{"-map",       "2",
                     "-af",        "asetnsamples=1600:p=0,asetpts='PTS+gte(T,0.95)*" + seconds + "/TB'",
                     "-c:a",       "pcm_f32le",
                     folder / name};
  };
  run_ffmpeg(black_picture + Arguments{"-itsoffset", "2", "-i", sound, "-i", sound} +
             Arguments{"-map", "0", "-map", "1", "-c:v", "mpeg4", folder / "late.mp4"} +
             with_hole("3", "hole.mkv") + with_hole("300000", "jump.mkv"));

  AudioStream late(folder / "late.mp4", 16000);
  const double seconds = 2 + (static_cast<double>(samples.size()) / 16000);
  CHECK(std::abs(late.expected_seconds().value_or(0) - seconds) < 0.1);
  CHECK(best_correlation(late.read_rest(), samples, 32000, 16) > 0.95);
  CHECK(best_correlation(AudioStream(folder / "late.mp4", 16000, {4, 5}).read_rest(),
                         std::span(samples).subspan(32016, 15000), 16, 16) > 0.95);

  std::vector<float> expected = samples;
  expected.insert(expected.begin() + 16000, 48000, 0.0F);
  const std::string bytes = read_file(folder / "hole.mkv");
  CHECK((AudioStream(AudioBytes{"upload", bytes}, 16000).read_rest() == expected));
  for (const double start : {3.5, 5.25}) {
    CHECK(largest_difference(AudioStream(folder / "hole.mkv", 16000, {start, start + 1}).read_rest(),
                             std::span(expected).subspan(std::llround(start * 16000), 16000)) == 0);
  }
  CHECK(error_of([&] { read_audio(folder / "jump.mkv", 16000); }) ==
        Mentions{"jump.mkv", "timestamps jump from 1.00 s to 300001.00 s"});
}

TEST_CASE("Truncated, damaged and soundless media are errors, and the default track is read", "[media]") {
  const Scratch folder;
  const std::vector<float> samples = speak(toy_sentence);
  run_ffmpeg(black_picture +
             Arguments{"-i", folder.write("sound.wav", wav_bytes(samples)), "-i",
                       folder.write("other.wav", wav_bytes(speak("c")))} +
             Arguments{"-vn", "-movflags", "+faststart", folder / "a.mp4", "-vn", folder / "a.mkv"} +
             Arguments{folder / "a.avi", "-ar", "44100", folder / "a.flv", folder / "a.wmv"} +
             Arguments{"-ar", "48000", "-s", "352x288", folder / "a.mxf"} +
             Arguments{"-an", "-c:v", "mpeg4", folder / "mute.mp4"} +
             Arguments{"-map", "2", "-map", "1", "-disposition:0", "0", "-disposition:1", "default", "-c:a",
                       "pcm_f32le", folder / "tracks.mkv"});
  const auto error = [&](const std::string& bytes) {
    return error_of([&] { read_audio(folder.write("clip", bytes), 16000); });
  };
  for (const char* name : {"a.mp4", "a.mkv", "a.avi", "a.flv", "a.wmv", "a.mxf"}) {
    CAPTURE(name);
    const std::string whole = read_file(folder / name);
    CHECK(read_audio(folder / name, 16000).size() >= samples.size() * 9 / 10);
    CHECK(error(whole.substr(0, whole.size() * 3 / 4)) == Mentions{"clip: ", "cut short"});
  }
  std::string damaged = read_file(folder / "a.mp4");
  CHECK(error(damaged + damaged) == Mentions{"clip: holds several MP4 files"});
  CHECK(error(damaged.replace(damaged.size() / 2, 2000, 2000, '\0')) == Mentions{"clip: ", "damaged"});
  CHECK(error(read_file(folder / "mute.mp4")) == Mentions{"clip: has no audio track"});
  CHECK((read_audio(folder / "tracks.mkv", 16000) == samples));
}

TEST_CASE("A broadcast may start and end within a packet, but not be damaged throughout", "[media]") {
  const Scratch folder;
  const std::vector<float> samples = speak(toy_sentence);
  run_ffmpeg({"-i", folder.write("sound.wav", wav_bytes(samples)), "-ar", "48000", "-c:a", "ac3",
              folder / "a.vob", "-ar", "48000", folder / "a.mpg", "-ar", "48000", folder / "a.aac"});
  for (const char* name : {"a.vob", "a.mpg"}) {
    CAPTURE(name);
    const std::string whole = read_file(folder / name);
    const std::string middle = folder.write("clip", whole.substr(2048, whole.size() - 3000));
    CHECK(read_audio(middle, 16000).size() > samples.size() * 3 / 4);
  }
  std::string damaged = read_file(folder / "a.aac");
  for (std::size_t at = damaged.size() / 2; at < damaged.size(); at += 37) damaged[at] = '\xFF';
  CHECK(error_of([&] { read_audio(folder.write("clip", damaged), 16000); }) == Mentions{"clip: ", "damaged"});
}

TEST_CASE("A playlist never makes FFmpeg open another file or a URL", "[media]") {
  const Scratch folder;
  run_ffmpeg({"-i", folder.write("sound.wav", wav_bytes(speak("ab"))), folder / "private.ts"});
  const Descriptor watcher(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  REQUIRE(inotify_add_watch(watcher.number(), (folder / "private.ts").c_str(), IN_OPEN) >= 0);
  const Descriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  REQUIRE(bind(listener.number(), reinterpret_cast<sockaddr*>(&address), size) == 0);
  REQUIRE(listen(listener.number(), 4) == 0);
  REQUIRE(getsockname(listener.number(), reinterpret_cast<sockaddr*>(&address), &size) == 0);
  const std::string url = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port)) + "/a.ts";

  // The control character gets a list past the check for text, and so to FFmpeg.
  const auto playlist = [](const std::string& target) {
    return "#EXTM3U\n#\1\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n" + target + "\n#EXT-X-ENDLIST\n";
  };
  for (const std::string& list : {playlist(folder / "private.ts"), playlist(url),
                                  std::string("ffconcat version 1.0\n#\1\nfile private.ts\n")}) {
    CHECK(error_of([&] { read_audio(folder.write("talk.m3u8", list), 16000); }) ==
          Mentions{"talk.m3u8: has no header of a supported audio format"});
  }
  std::array<char, 256> events{};
  CHECK(read(watcher.number(), events.data(), events.size()) < 0);
  CHECK(accept(listener.number(), nullptr, nullptr) < 0);
  read_file(folder / "private.ts");
  CHECK(read(watcher.number(), events.data(), events.size()) > 0);
}

TEST_CASE("A child process outlives its starting thread, but not its owner or a stall", "[media]") {
  const Scratch folder;
  const std::string program = write_script(folder, "stall", "echo $$; exec sleep 60");
  const File input(program, File::Mode::read);
  std::unique_ptr<ChildProcess> child =
      std::async(std::launch::async, [&] {
        return std::make_unique<ChildProcess>(program, Arguments(), input, 60);
      }).get();
  while (child->received(ChildProcess::Pipe::output).empty()) REQUIRE(child->receive());
  const std::string id = child->received(ChildProcess::Pipe::output);
  CHECK(is_running(id));
  child.reset();
  CHECK_FALSE(is_running(id));

  ChildProcess stalled(program, {}, input, 0.05);
  CHECK(error_of([&] {
          while (stalled.receive()) continue;
        }) == Mentions{"made no progress"});
}

TEST_CASE("A crash of FFmpeg is reported, and FFmpeg dies with the program", "[media]") {
  const Scratch folder;
  const std::string clip = folder.write("clip.m4a", std::string("\0\0\0 ftypM4A ", 12));
  write_script(folder, "bin/ffmpeg", "");
  write_script(folder, "bin/ffprobe", "kill -KILL $$");
  const Variable path("PATH", folder / "bin" + ":/usr/bin:/bin");
  CHECK(error_of([&] { read_audio(clip, 16000); }) == Mentions{"clip.m4a: FFmpeg was killed by signal 9"});

  const std::string id = folder.write("id", "");
  write_script(folder, "bin/ffprobe", "echo $$ >'" + id + "'; exec sleep 60");
  Program decoding(with_model("decode") + Arguments{clip});
  for (int tries = 0; read_file(id).empty() && tries < 30'000; ++tries) usleep(1000);
  REQUIRE(is_running(read_file(id)));
  decoding.signal(SIGKILL);
  decoding.wait();
  for (int tries = 0; is_running(read_file(id)) && tries < 10'000; ++tries) usleep(1000);
  CHECK_FALSE(is_running(read_file(id)));
}

}  // namespace asr::test
