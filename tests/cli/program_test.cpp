// End-to-end tests that run the asr program as a user would.

#include <nlohmann/json.hpp>
#include <sstream>

#include "asr/core/gpus.h"
#include "support/catch.h"
#include "support/process.h"
#include "support/tones.h"

namespace asr::test {
namespace {

using Json = nlohmann::json;

Arguments on_stored_model(const std::string& subcommand) {
  return {subcommand, "--model", stored_file("model-v1.safetensors")};
}

std::vector<Json> json_lines(const std::string& text) {
  std::vector<Json> objects;
  for (std::size_t at = 0; at < text.size(); at = text.find('\n', at) + 1) {
    objects.push_back(Json::parse(text.substr(at, text.find('\n', at) - at)));
  }
  return objects;
}

}  // namespace

TEST_CASE("asr train writes a model that asr eval scores and asr info describes", "[program]") {
  const Scratch folder;
  const std::string run = folder / "run";
  const Outcome trained =
      run_asr({"train", "--config", write_tone_project(folder), "--test", folder / "dev.csv", "--out", run,
               "--pool", "preallocate", "--memory-limit", "64M"});
  CHECK(trained.status == 0);
  CHECK(trained.err == Mentions{"device: cpu", survey_gpus().fault, "epoch 20  loss ", "audio s/s", "wait",
                                "left", "64.0 MiB reserved"});
  CHECK(trained.err.find_first_of("\r\x1B") == std::string::npos);
  CHECK(trained.out == Mentions{"best.safetensors", "test: WER 0.00%"});
  const std::vector<Json> epochs = json_lines(read_file(run + "/metrics.jsonl"));
  REQUIRE(epochs.size() == 20);
  CHECK(epochs[1].dump() ==
        Mentions{"\"epoch\":2", "\"step\":20", "train_loss", "dev_loss", "dev_wer", "seconds"});

  folder.write("clip.wav", wav_bytes(speak("ab c ba")));
  const std::string manifest =
      folder.write("test.csv", "wav_filename,transcript\nclip.wav,\"AB, ß ba c!\"\n");
  const Outcome scored = run_asr({"eval", "--model", run, "--manifest", manifest, "--json"});
  CHECK(scored.status == 0);
  const Json expected{{"wer", 0.5},      {"cer", 3.0 / 9},     {"utterances", 1},
                      {"words", 4},      {"substitutions", 1}, {"deletions", 1},
                      {"insertions", 0}, {"skipped", 0},       {"scoring", "standard"}};
  CHECK(Json::parse(scored.out).dump() == expected.dump());
  const Outcome partly = run_asr(
      {"eval", "--model", run, "--manifest", folder.write("test.csv", read_file(manifest) + "lost.wav,a\n")});
  CHECK(partly.status == 1);
  CHECK(partly.err == Mentions{"test.csv:3", "lost.wav"});
  CHECK(partly.out == Mentions{"WER 50.00%", "1 skipped"});

  CHECK(run_asr({"info", run}).out == Mentions{"16000 Hz", "\" abc\"", "layers.1.recurrent", "[2, 32, 8]"});
  CHECK(run_asr({"info", run, "--json"}).out == Mentions{"\"frame_seconds\":0.02", "\"blank\":4"});
  CHECK(run_asr({"info", run, "--arch"}).out == Mentions{"[[layer]]", "hidden = 8"});
}

TEST_CASE("asr decode reads files, folders, pipes and manifests", "[program]") {
  const Scratch folder;
  const std::string one = folder.write("clips/one.WAV", wav_bytes(speak("ab c")));
  const std::string odd = folder.write("clips/sub/\"two\"\t\xFF.wav", wav_bytes(speak("cb a")));
  folder.write("clips/notes.txt", "not audio");
  std::filesystem::rename(folder / "clips/sub", folder / "elsewhere");
  std::filesystem::create_directory_symlink("../elsewhere", folder / "clips/sub");
  std::filesystem::create_directory_symlink("../clips", folder / "elsewhere/circle");
  const Arguments decode = on_stored_model("decode");
  CHECK(run_asr(decode + Arguments{one}).out == "ab c\n");
  CHECK(run_asr(decode + Arguments{"-"}, wav_bytes(speak("ba c"))).out == "ba c\n");
  CHECK(run_asr(decode + Arguments{folder / "clips"}).out ==
        one + "\tab c\n" + (folder / "clips/sub/\"two\"\\x09\xFF.wav\tcb a\n"));
  CHECK(run_asr(decode + Arguments{"--manifest", folder.write("list.csv", "wav_filename\nclips/one.WAV\n")})
            .out == one + "\tab c\n");

  const Outcome mixed = run_asr(decode + Arguments{"--format", "json", one, folder / "clips/notes.txt", odd});
  CHECK(mixed.status == 1);
  CHECK(mixed.err == Mentions{"notes.txt", "is text"});
  const std::vector<Json> results = json_lines(mixed.out);
  REQUIRE(results.size() == 2);
  CHECK(results[0]["audio"].get<std::string>() == one);
  CHECK(results[0]["duration"].get<double>() == 0.72);
  CHECK(results[0]["words"][1].dump() == Mentions{"\"word\":\"c\"", "start", "end", "confidence"});
  CHECK(results[1]["text"].get<std::string>() == "cb a");
}

TEST_CASE("When memory is short, decoding splits its batches and names the file that cannot fit",
          "[program]") {
  const Scratch folder;
  const std::string lengthy = folder.write("lengthy.wav", wav_bytes(speak(std::string(240, 'a'))));
  const Arguments clips(60, folder.write("clip.wav", wav_bytes(speak("ab c"))));
  const Outcome outcome =
      run_asr(on_stored_model("decode") + Arguments{"--memory-limit", "500K", lengthy} + clips);
  CHECK(outcome.status == 1);
  CHECK(outcome.err == Mentions{"lengthy.wav: out of memory", "split"});
  CHECK(std::ranges::count(outcome.out, '\n') == 60);
  CHECK(run_asr(on_stored_model("decode") + Arguments{"--memory-limit", "500K"} + clips).out == outcome.out);
}

TEST_CASE("Wrong usage exits with 2, and a failure with 1, each with one message", "[program]") {
  const Scratch folder;
  const Arguments train{"train", "--config", write_tone_project(folder), "--out", folder / "run"};
  const auto expect = [](int status, const Arguments& arguments, const Mentions& message) {
    const Outcome outcome = run_asr(arguments);
    CHECK(outcome.status == status);
    CHECK(outcome.out.empty());
    const std::string error = outcome.err.substr(std::min(outcome.err.size(), outcome.err.find("asr: ")));
    CHECK(error == message);
    CHECK(std::ranges::count(error, '\n') == 1);
  };
  expect(2, {}, {"subcommand"});
  expect(2, {"trian"}, {"trian"});
  expect(2, {"train", "--otu", "x"}, {"--otu", "asr train --help"});
  expect(2, {"train", "--out", "x"}, {"--train"});
  expect(2, train + Arguments{"--epochs", "0"}, {"--epochs", "\"0\""});
  expect(2, train + Arguments{"--lr", "nan"}, {"--lr", "above 0"});
  expect(2, train + Arguments{"--memory-limit", "lots"}, {"--memory-limit", "512M"});
  expect(2, train + Arguments{"--memory-limit", "101%"}, {"--memory-limit", "80%"});
  expect(2, train + Arguments{"--device", "cuda:x"}, {"--device", "cuda:x"});
  expect(2, train + Arguments{"--precision", "f16"}, {"--precision", "bf16"});
  expect(2, train + Arguments{"--device", "gpu"}, {"--device", "cuda"});
  expect(2, train + Arguments{"--batch-size", "2", "--batch-seconds", "9"}, {"not both"});
  expect(2, on_stored_model("decode"), {"audio files"});
  expect(1, train + Arguments{"--device", "cuda"}, {"cannot use cuda:0: " + survey_gpus().fault});
  expect(1, train + Arguments{"--dev", folder / "absent.csv"}, {"absent.csv", "No such file"});
  expect(1, {"train", "--out", "x", "--config", folder.write("bad.toml", "\nepoch = 3")},
         {"bad.toml:2", "epochs"});
  expect(1, {"info", folder / "train"}, {"best.safetensors"});
}

TEST_CASE("The help of every subcommand fits 100 columns and has an example", "[program]") {
  std::vector<Arguments> commands{{}};
  for (std::size_t next = 0; next < commands.size(); ++next) {
    const Arguments command = commands[next];
    CAPTURE(command);
    const Outcome help = run_asr(command + Arguments{"--help"});
    CHECK(help.status == 0);
    CHECK(help.out == Mentions{command.empty() ? "\nTraining:\n" : "\nExample:\n  asr " + command[0]});
    std::istringstream lines(help.out);
    for (std::string line; std::getline(lines, line);) {
      CAPTURE(line);
      CHECK(line.size() <= 100);
    }
    std::istringstream subcommands(run_asr(Arguments{"complete"} + command + Arguments{""}).out);
    for (std::string name; std::getline(subcommands, name);) commands.push_back(command + Arguments{name});
  }
  CHECK(std::ranges::count(commands, Arguments{"lm", "tune"}) == 1);
  CHECK(run_asr({"train", "--help"}).out == Mentions{"\nData:\n  --train MANIFEST...", "\nHardware:\n"});
}

TEST_CASE("An error names the flag that its hint is about", "[program]") {
  // By default, AddressSanitizer aborts on an impossible allocation instead of letting it fail.
  const Variable sanitizer("ASAN_OPTIONS", "allocator_may_return_null=1");
  const Arguments impossible{
      "--device", "cpu", "--pool", "preallocate", "--memory-limit", "900000T", stored_file("tones.wav")};
  CHECK(run_asr(on_stored_model("decode") + impossible).err ==
        Mentions{"lower the memory limit (--memory-limit)\n"});
}

TEST_CASE("On a terminal, training shows a progress bar that is redrawn in place", "[program]") {
  const Scratch folder;
  const Outcome shown = run_asr_on_terminal(
      {"train", "--config", write_tone_project(folder), "--epochs", "2", "--out", folder / "run"});
  CHECK(shown.status == 0);
  CHECK(shown.err == Mentions{"epoch 1 [#", "] 1/10  loss ", " audio s/s  wait ", " left\x1B[K\r"});
}

TEST_CASE("Only on a terminal, a long recording shows a progress bar that moves within it", "[program]") {
  const Scratch folder;
  std::vector<float> samples;
  const std::vector<float> phrase = speak("cab ba c ab");
  for (std::size_t seconds = 4; seconds <= 180; seconds += 4) {
    samples.insert(samples.end(), phrase.begin(), phrase.end());
    while (samples.size() < 16000 * seconds) samples.push_back(phrase[samples.size() % 1000]);
  }
  const Arguments decode =
      on_stored_model("decode") + Arguments{folder.write("long.wav", wav_bytes(samples))};
  const Outcome shown = run_asr_on_terminal(decode);
  CHECK(shown.err == Mentions{"] 0.0 s of 3.0 min", "#  ", "#] 3.0 min of 3.0 min  0.0 s left"});
  // The bar is erased at the end. The simulated build starts each line with its name.
  CHECK((shown.err.ends_with("\r\x1B[K") || shown.err.ends_with("\rsimulated: \x1B[K")));
  const Outcome piped = run_asr(decode);
  CHECK(piped.out == shown.out);
  CHECK(piped.err.find_first_of("\r[") == std::string::npos);
}

TEST_CASE("Shell completion lists subcommands, options and their values", "[program]") {
  const auto after = [](const Arguments& words) { return run_asr(Arguments{"complete"} + words).out; };
  CHECK(after({"de"}) == "decode\ndeepspeech\n");
  CHECK(after({"lm", ""}) == "build\nscore\ntune\n");
  CHECK(after({"decode", "--stream", "--form"}) == "--format\n");
  CHECK(after({"decode", "--format", "=", "s"}) == "srt\n");
  CHECK(after({"train", "--device", "c"}) == "cpu\ncuda\n");
  CHECK(after({"train", "--arch", "ds2-"}) == "ds2-small\nds2-stream\n");
  CHECK(after({"decode", "--model", ""}).empty());
}

}  // namespace asr::test
