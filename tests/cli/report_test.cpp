// Tests of the training log steps.jsonl, and of `asr report`.

#include <nlohmann/json.hpp>
#include <sstream>

#include "support/catch.h"
#include "support/process.h"
#include "support/tones.h"

namespace asr::test {
namespace {

std::vector<nlohmann::json> records_in(const std::string& path) {
  std::istringstream lines(read_file(path));
  std::vector<nlohmann::json> records;
  for (std::string line; std::getline(lines, line);) records.push_back(nlohmann::json::parse(line));
  return records;
}

int occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

// Writes a run directory with these metrics, and the stored test model as its best model.
std::string write_run(const Scratch& folder, const std::string& name, const std::string& metrics) {
  folder.write(name + "/metrics.jsonl", metrics);
  folder.write(name + "/best.safetensors", read_file(stored_file("model-v1.safetensors")));
  return folder / name;
}

const std::string two_epochs =
    R"({"epoch":1,"step":10,"train_loss":100,"dev_loss":50,"dev_wer":0.8,"seconds":1}
{"epoch":2,"step":20,"train_loss":1,"dev_loss":5,"dev_wer":0.2,"seconds":1}
)";

}  // namespace

TEST_CASE("A resumed run logs each step once, and its report has every curve", "[report]") {
  const Scratch folder;
  const Arguments train{"train", "--config",     write_tone_project(folder),
                        "--out", folder / "run", "--batch-size",
                        "6",     "--max-steps"};
  REQUIRE(run_asr(train + Arguments{"8"}).status == 0);
  // Simulate a crash: the log has steps from after the checkpoint, and ends with half a line.
  folder.write("run/steps.jsonl",
               read_file(folder / "run/steps.jsonl") + "{\"step\":9}\n{\"step\":10}\n{\"st");
  CHECK(run_asr({"report", folder / "run", "--worst", "0"}).status == 0);
  REQUIRE(run_asr(train + Arguments{"16"}).status == 0);
  const std::vector<nlohmann::json> steps = records_in(folder / "run/steps.jsonl");
  REQUIRE(steps.size() == 16);
  double second_epoch = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    CHECK(steps[i]["step"] == i + 1);
    CHECK((steps[i]["audio_seconds_per_second"] > 0 && steps[i]["peak_bytes"] <= steps[i]["reserved_bytes"]));
    if (i >= 8) second_epoch += steps[i]["loss"].get<double>() / 8;
  }
  CHECK(std::abs(second_epoch - records_in(folder / "run/metrics.jsonl").at(1)["train_loss"].get<double>()) <
        1e-6);

  CHECK(run_asr({"report", folder / "run", "--worst", "3"}).out == folder / "run/report.html\n");
  const std::string page = read_file(folder / "run/report.html");
  CHECK(page == Mentions{"Epoch 2, step 16", ">Loss<", "Word error rate", "Learning rate", "Throughput",
                         "Tensor memory", "dev.csv"});
  CHECK(occurrences(page, "<polyline") == 7);
  CHECK(occurrences(page, "src=") == 3);
  CHECK(occurrences(page, "src=\"data:image/png;base64,iVBORw0KGgo") == 3);

  std::filesystem::remove(folder / "dev.csv");
  const Outcome moved = run_asr({"report", folder / "run"});
  CHECK(moved.status == 0);
  CHECK(moved.err == Mentions{"the dev set is left out", "dev.csv"});
}

TEST_CASE("A report plots values at the right coordinates, and highlights word errors", "[report]") {
  const Scratch folder;
  const std::string run = write_run(folder, "run", two_epochs);
  folder.write("one.wav", wav_bytes(speak("cab ba c")));
  const std::string manifest = folder.write("test.csv", "wav_filename,transcript\none.wav,aa cab bb c\n");
  REQUIRE(run_asr({"report", run, "--manifest", manifest, "--out", folder / "pages/a.html"}).status == 0);
  const std::string page = read_file(folder / "pages/a.html");
  CHECK(page == Mentions{"lowest dev WER is 20.00%", "<del>aa</del> cab <del>bb</del> c",
                         "cab <ins>ba</ins> c", "errors: 2, words: 4"});
  CHECK(page == Mentions{R"(y="10.0" dy="4" text-anchor="end">80<)",
                         R"(y="141.2" dy="4" text-anchor="end">20<)", R"(points="208.0,10.0 364.0,141.2 ")"});
  const std::size_t span = page.rfind("left:", page.find("<bdi>ba</bdi>"));
  CHECK(std::abs(std::stod(page.substr(span + 5)) - 50) < 10);  // "ba" is in the middle of the clip.
}

TEST_CASE("A report escapes HTML in file names and transcripts", "[report]") {
  const Scratch folder;
  const std::string markup = "<script>\"'&{0}";
  const std::string run =
      write_run(folder, markup + "run",
                two_epochs + R"({"epoch":3,"step":30,"sets":[{"name":"<script>","loss":1,"wer":1}]})");
  folder.write(markup + "run/config.toml", "# </pre><script>\n");
  folder.write("<script>.wav", wav_bytes(speak("cab")));
  const std::string manifest =
      folder.write("<script>.csv", "wav_filename,transcript\n<script>.wav,<script>a</script>\n");
  REQUIRE(run_asr({"report", run, "--manifest", manifest}).status == 0);
  const std::string page = read_file(run + "/report.html");
  CHECK(occurrences(page, "<script") == 0);
  CHECK(page ==
        Mentions{"&#60;script&#62;&#34;&#39;&#38;{0}run", "&#60;script&#62;.wav", "&#60;script&#62;.csv"});
}

TEST_CASE("asr report rejects a folder that is not a run, and names a damaged line of a log", "[report]") {
  const Scratch folder;
  CHECK(run_asr({"report", folder / "nothing"}).err == Mentions{"nothing: is not a run directory"});
  CHECK(run_asr({"report", write_run(folder, "new", "")}).err == Mentions{"has not made a step"});
  const std::string run = write_run(folder, "run", two_epochs + "[1]\n");
  CHECK(run_asr({"report", run}).err == Mentions{"metrics.jsonl:3: ", "delete the line"});
  CHECK(run_asr({"report", run, "--out", run + "/best.safetensors"}).status == 2);
}

}  // namespace asr::test
