// Tests that no command destroys a file, and that a file which changes while in use does not corrupt results.

#include <sys/stat.h>

#include <csignal>
#include <future>

#include "asr/core/mapped_file.h"
#include "asr/core/output_file.h"
#include "asr/core/shape.h"
#include "support/catch.h"
#include "support/speech.h"

namespace asr::test {
namespace {

Index entries_in(const std::string& folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

void overwrite_in_place(const std::string& path, std::string_view contents) {
  File(path, File::Mode::overwrite).write(contents);
}

}  // namespace

TEST_CASE("A failed write leaves the old file intact, and no temporary file behind", "[outputs]") {
  const Scratch folder;
  replace_file(folder / "file", "old");
  CHECK(error_of([&] {
          replace_file_with(folder / "file", [](File& file) {
            file.write("half");
            throw Error("failed");
          });
        }) == "failed");
  CHECK(read_file(folder / "file") == "old");
  CHECK(entries_in(folder / "") == 1);
}

TEST_CASE("When two writers replace one file, it ends with the complete contents of one of them",
          "[outputs]") {
  const Scratch folder;
  replace_file_with(folder / "file", [&](File& file) {
    file.write("first ");
    replace_file(folder / "file", "the second writer's");
    file.write("writer's");
  });
  CHECK(read_file(folder / "file") == "first writer's");
}

TEST_CASE("Replacing a file follows links, keeps permissions, and works on pipes and 255-byte names",
          "[outputs]") {
  namespace fs = std::filesystem;
  const Scratch folder;
  fs::permissions(folder.write("private", "old"), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("private", folder / "link");
  fs::create_symlink("new", folder / "dangling");
  for (const std::string& name : {std::string("link"), std::string("dangling"), std::string(255, 'n')})
    replace_file(folder / name, "new");
  CHECK((fs::is_symlink(folder / "link") && fs::is_symlink(folder / "dangling")));
  CHECK(read_file(folder / "private") + read_file(folder / "new") == "newnew");
  CHECK(fs::status(folder / "private").permissions() == (fs::perms::owner_read | fs::perms::owner_write));

  REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  auto received = std::async(std::launch::async, [&] { return read_file(folder / "pipe"); });
  replace_file(folder / "pipe", "through");
  CHECK(received.get() == "through");
  CHECK(fs::is_fifo(folder / "pipe"));
}

TEST_CASE("A mapped file keeps its bytes when it is overwritten, whatever its size", "[outputs]") {
  const Scratch folder;
  for (const std::size_t size : {std::size_t{5000}, std::size_t{33} << 20U}) {
    const std::string path = folder.write("model", std::string(size, 'a'));
    const MappedFile file = map_file(path);
    overwrite_in_place(path, "b");
    CHECK(file.size == size);
    CHECK(file.bytes().find_first_not_of('a') == std::string_view::npos);
  }
}

TEST_CASE("No output replaces an input, even with --force", "[outputs]") {
  const Scratch folder;
  const std::string clip = folder.write("talk.wav", wav_bytes(speak("cab ba c")));
  const std::string manifest =
      folder.write("talk.json", R"({"audio_filepath":"talk.wav","text":"my reference"})");
  const std::string text = folder.write("talk.txt", "Cab,\nba c.\n");
  const std::string model = folder.write("m.safetensors", read_file(stored_file("model-v1.safetensors")));
  const std::string settings =
      folder.write("config.toml", "# my notes\n" + read_file(write_tone_project(folder)));
  const std::string list = folder.write("list.csv", "wav_filename,transcript,split\ntalk.wav,cab,train\n");
  std::filesystem::create_symlink(text, folder / "link.lm");
  for (const auto& [input, command] : std::vector<std::pair<std::string, Arguments>>{
           {manifest, with_model("decode") +
                          Arguments{"--manifest", manifest, "--format", "json", "--out", folder / ""}},
           {text, with_model("align") +
                      Arguments{clip, "--transcript", text, "--format", "text", "--out", folder / ""}},
           {model, {"lm", "build", text, "--model", model, "--out", model}},
           {text, {"lm", "build", text, "--out", folder / "link.lm"}},
           {list, {"lm", "build", list + ":train", "--out", list}},
           {list, {"deepspeech", "--test_files", list, "--test_output_file", list}},
           {model, {"convert", model, "--out", model}},
           {clip, {"check", manifest, "--write-alphabet", clip}},
           {settings, {"train", "--config", settings, "--out", folder / ""}}}) {
    CAPTURE(command[0], input);
    const std::string before = read_file(input);
    CHECK(run_asr(command[0] == "deepspeech" ? command : command + Arguments{"--force"}).err ==
          Mentions{"is an input"});
    CHECK((read_file(input) == before));
  }
}

TEST_CASE("No output overwrites an existing file without --force", "[outputs]") {
  const Scratch folder;
  const std::string clip = folder.write("talk.wav", wav_bytes(speak("cab ba c")));
  const std::string list = folder.write("list.csv", "wav_filename,transcript\ntalk.wav,cab ba c\n");
  const Arguments train{"train", "--config",    write_tone_project(folder), "--max-steps", "1",
                        "--out", folder / "run"};
  for (const auto& [name, command] : std::vector<std::pair<std::string, Arguments>>{
           {"talk.txt", with_model("decode") + Arguments{clip, "--out", folder / ""}},
           {"talk.npy", with_model("decode") + Arguments{clip, "--save-logits", folder / ""}},
           {"talk.json", with_model("align") + Arguments{clip, "--text", "cab", "--out", folder / ""}},
           {"ref.trn", with_model("eval") + Arguments{"--manifest", list, "--trn", folder / ""}},
           {"other.csv", {"lm", "build", list, "--out", folder / "other.csv"}},
           {"letters.txt", {"check", list, "--write-alphabet", folder / "letters.txt"}},
           {"m.safetensors",
            {"convert", stored_file("model-v1.safetensors"), "--out", folder / "m.safetensors"}},
           {"run/best.safetensors", train},
           {"run/report.html", {"report", folder / "run"}}}) {
    CAPTURE(name);
    const Outcome refused = (folder.write(name, "mine"), run_asr(command));
    CHECK(refused.status == 1);
    CHECK(refused.err == Mentions{name, "--force"});
    CHECK((read_file(folder / name) == "mine"));
    CHECK(run_asr(command + Arguments{"--force"}).status == 0);
    CHECK((read_file(folder / name) != "mine"));
  }
  CHECK(run_asr({"report", folder / "run"}).status == 0);
  CHECK(run_asr(train).status == 0);
}

TEST_CASE("decode --out resumes where it stopped, and leaves its finished files alone", "[outputs]") {
  const Scratch folder;
  folder.write("in/a.wav", wav_bytes(speak("cab")));
  folder.write("in/b.wav", "");
  folder.write("in/" + std::string(251, 'n') + ".au", wav_bytes(speak("a")));
  folder.write("in/z.wav", wav_bytes(speak("ba")));
  const Arguments decode =
      with_model("decode") + Arguments{folder / "in", "--format", "json", "--out", folder / "out"};
  CHECK(run_asr(decode).err == Mentions{"b.wav", "File name too long"});
  CHECK(read_file(folder / "out/z.json") == Mentions{R"("text":"ba")"});

  folder.write("out/a.json", "corrected by hand");
  folder.write("in/b.wav", wav_bytes(speak("cab ba c")));
  std::filesystem::remove(folder / ("in/" + std::string(251, 'n') + ".au"));
  const Outcome continued = run_asr(decode);
  CHECK(continued.status == 0);
  CHECK(continued.err == Mentions{"2 of 3 recordings are done"});
  CHECK(read_file(folder / "out/a.json") == "corrected by hand");
  CHECK(read_file(folder / "out/b.json") == Mentions{"cab ba c"});

  CHECK(run_asr(decode + Arguments{"--beam", "4"}).err == Mentions{"a.json", "--force"});
  folder.write("in/z.wav", wav_bytes(speak("another")));
  CHECK(run_asr(decode).err == Mentions{"z.json", "--force"});
}

TEST_CASE("An output path is checked before any work starts, and - means standard output", "[outputs]") {
  const Scratch folder;
  const std::string text = folder.write("text.txt", "ab c\n");
  std::filesystem::permissions(folder.write("locked.lm", "mine"), std::filesystem::perms::owner_read);
  for (const std::string& out : {text + "/under-a-file.lm", folder / "", folder / "locked.lm"}) {
    const Outcome outcome = run_asr({"lm", "build", text, "--force", "--out", out});
    CHECK(outcome.status == 1);
    CHECK(outcome.err.find("sentences") == std::string::npos);
  }
  run_asr({"lm", "build", text, "--out", folder / "m.lm"});
  for (const char* out : {"-", "/dev/stdout"})
    CHECK((run_asr({"lm", "build", text, "--out", out}).out == read_file(folder / "m.lm")));
  CHECK(Program({"-c", "exec \"$0\" --help >/dev/full", ASR_PROGRAM}, "", -1, "/bin/sh").wait().status == 1);
}

TEST_CASE("CTM output gives distinct names to different recordings and channels", "[outputs]") {
  const Scratch folder;
  const std::string clip = wav_bytes(speak("cab"));
  for (const char* name : {"in/s1/a.wav", "in/s2/a.wav", "in/s2/sp ace.wav", "in/s2/sp_ace.wav", "in/b.wav"})
    folder.write(name, clip);
  const Arguments decode = with_model("decode") + Arguments{"--format", "ctm"};
  CHECK(run_asr(decode + Arguments{folder / "in"}).out ==
        Mentions{"b 1 ", "\ns1_a 1 ", "\ns2_a 1 ", "\ns2_sp_ace 1 ", "\ns2_sp_ace~2 1 "});

  std::vector<float> stereo;
  for (const float sample : speak("cab")) stereo.insert(stereo.end(), {sample, sample});
  const std::string call = folder.write("call.wav", wav_bytes(stereo, 16000, 2));
  folder.write("data/wav.scp",
               "x sph2pipe -f wav -c 1 " + call + " |\ny sox " + call + " -t wav - remix 2 |\n");
  CHECK(run_asr(decode + Arguments{"--manifest", folder / "data"}).out == Mentions{"call 1 ", "\ncall 2 "});
  folder.write("data/reco2file_and_channel", "x sw1 A\ny sw1 B\n");
  CHECK(run_asr(decode + Arguments{"--manifest", folder / "data"}).out == Mentions{"sw1 A ", "\nsw1 B "});
}

TEST_CASE("A command that skips a row or a file exits with status 1", "[outputs]") {
  const Scratch folder;
  const std::string clip = wav_bytes(speak("cab ba c"));
  folder.write("talk.wav", clip);
  const auto list = [&](int valid, int missing) {
    std::string rows = "wav_filename,transcript\n";
    for (int row = 0; row < valid + missing; ++row)
      rows += row < valid ? "talk.wav,cab ba c\n" : "lost.wav,a\n";
    return folder.write("list.csv", rows);
  };
  run_asr({"lm", "build", list(9, 0), "--out", folder / "m.lm"});
  const std::string untuned = read_file(folder / "m.lm");
  const Arguments tune =
      Arguments{"lm"} + with_model("tune") + Arguments{"--lm", folder / "m.lm", "--manifest"};
  CHECK(run_asr(tune + Arguments{list(1, 9)}).err == Mentions{"9 of its 10 rows"});
  CHECK((read_file(folder / "m.lm") == untuned));
  CHECK(run_asr(tune + Arguments{list(4, 1)}).status == 1);
  CHECK(run_asr({"check", list(1, 9)}).status == 1);
  CHECK(run_asr(with_model("eval") + Arguments{"--limit", "1", "--manifest", list(3, 1)}).status == 1);
  CHECK(run_asr({"train", "--config", write_tone_project(folder), "--max-steps", "1", "--out", folder / "run",
                 "--test", list(9, 1)})
            .status == 1);
  CHECK(run_asr({"lm", "build", folder.write("broken.jsonl", "{\"text\": \"a\"}\n{\"text\"\n"), "--out",
                 folder / "n.lm"})
            .status == 1);

  for (const char* name : {"in/memo.wave", "in/note", "in/odd.dat"}) folder.write(name, clip);
  folder.write("in/notes.ts", "let text;");
  CHECK(std::ranges::count(run_asr(with_model("decode") + Arguments{folder / "in"}).out, '\n') == 3);
  folder.write("in/talk.rec", std::string("FLV\1\5\0\0\0\11", 9));
  REQUIRE(mkfifo((folder / "in/pipe.wav").c_str(), 0600) == 0);
  const Outcome outcome = run_asr(with_model("decode") + Arguments{folder / "in"});
  CHECK(outcome.status == 1);
  CHECK(outcome.err == Mentions{"talk.rec: is ", "pipe.wav: is a pipe"});
}

TEST_CASE("Streaming a file exits with status 1 if it is interrupted before the end", "[outputs]") {
  const Scratch folder;
  ToneRecording recording;
  recording.say("cab ba c");
  recording.pause(900);
  Program program(
      {"-c", R"(exec "$0" "$@" >&2)", ASR_PROGRAM, "decode", "--model", stored_file("stream-v1.safetensors"),
       "--stream", folder.write("long.wav", wav_bytes(recording.samples))},
      "", -1, "/bin/sh");
  REQUIRE(program.wait_for_message("cab ba c"));
  program.signal(SIGTERM);
  const Outcome outcome = program.wait();
  CHECK(outcome.status == 1);
  CHECK(outcome.err == Mentions{"long.wav: was interrupted"});
}

TEST_CASE("Endless text in a pipe is refused at once, and control characters are not printed", "[outputs]") {
  const Outcome endless =
      Program(Arguments{"-c", R"(yes | "$0" "$@")", ASR_PROGRAM} + with_model("decode") + Arguments{"-"}, "",
              -1, "/bin/sh")
          .wait();
  CHECK(endless.err == Mentions{"is text, not audio"});

  const Scratch folder;
  folder.write("in/a\u009B.wav", wav_bytes(speak("a")));
  CHECK(run_asr(with_model("decode") + Arguments{folder / "in"}).out == Mentions{"a\\x9B.wav"});
  CHECK(run_asr(with_model("decode") + Arguments{folder / "in", "--format", "json"}).out ==
        Mentions{"a\\u009b.wav"});
}

}  // namespace asr::test
