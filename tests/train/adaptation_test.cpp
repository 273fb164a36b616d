// What a run does unaided: its held-out set, its long rows, its transcripts' style, and its report.

#include <set>

#include "asr/data/manifest.h"
#include "support/edited_model.h"
#include "support/process.h"
#include "support/project.h"

namespace asr::test::adaptation {
namespace {

// The tones model, marked as pretrained.
std::string save_pretrained(const Scratch& folder) {
  StoredModel stored = load_model(stored_file("model-v1.safetensors"));
  stored.description.fine_tuning = {1e-4, 20, 0, 2, 2, 10};
  Context cpu;
  Model(cpu, stored).save(cpu, folder / "pretrained.safetensors");
  return folder / "pretrained.safetensors";
}

}  // namespace

TEST_CASE("Without a dev set, whole speakers are held out, and the same ones on resuming", "[adaptation]") {
  Project project;
  std::string rows = "path,text,speaker\n";
  const Manifest corpus = read_manifest(project.config.train[0]);
  for (int i = 0; const Utterance& row : corpus.utterances)
    rows += row.audio + "," + row.text + ",s" + std::to_string(i++ % 16) + "\n";
  project.config.train = {project.folder.write("speakers.csv", rows)};
  project.config.dev.clear();
  project.config.epochs = 1;
  project.run();
  CHECK(project.notes == Mentions{"set aside", "of the speakers"});
  std::map<std::string, int> counts;
  for (const Utterance& row : read_manifest(project.folder / "run/held-out.jsonl").utterances)
    ++counts[row.speaker];
  REQUIRE_FALSE(counts.empty());
  for (const auto& [speaker, count] : counts) CHECK(count == 3);
  project.config.epochs = 2;
  project.run();
  CHECK(project.notes == Mentions{"resuming in epoch 2"});

  project.config.limit_train = 5;
  project.run("small");
  CHECK(project.notes == Mentions{"too small to spare"});
}

TEST_CASE("A pretrained model cuts the rows that are too long, and leaves out what their text lacks",
          "[adaptation]") {
  Project project;
  std::vector<float> samples;
  for (const char* sentence : {"cab ba c abc ", "bbb aaa bbb aaa ", "bca bac abc cb"}) {
    std::ranges::copy(speak(sentence), std::back_inserter(samples));
    std::ranges::copy(speak("........"), std::back_inserter(samples));
  }
  project.folder.write("long/talk.wav", wav_bytes(samples));
  project.folder.write("long/talk.txt", "cab ba c abc\r\nbca bac abc cb\r\n");
  project.config.train = {project.folder / "long"};
  project.config.arch.clear();
  project.config.init = save_pretrained(project.folder);
  project.config.max_seconds = 4;
  project.config.epochs = 1;
  project.run();
  CHECK(project.notes == Mentions{"into 2 spans", "0 of 8 words", "train: 2 utterances"});
  const Outcome checked =
      run_asr({"check", project.folder / "long", "--init", project.config.init, "--max-seconds", "4"});
  CHECK(checked.status == 0);
  CHECK(checked.err == Mentions{"asr train cuts"});

  // A recording that matches nothing counts as much as one that gives many spans.
  project.folder.write("long/other.wav", wav_bytes(samples));
  project.folder.write("long/other.txt", "cccccc cccccc cccccc cccccc");
  project.config.max_skipped_share = 0.4;
  CHECK(project.error("mismatched") == Mentions{"1 of its 2 rows"});
  project.config.segment = false;
  CHECK(project.error("skipping") == Mentions{"too long"});
}

TEST_CASE("The report lists the words that fine-tuning mended and broke", "[adaptation]") {
  // In these transcripts a and b have changed places, so the starting model gets "a" and "b" wrong.
  const Scratch folder;
  std::string rows = "wav_filename,transcript\n";
  for (const Utterance& row : read_manifest(write_tone_corpus(folder, "clips", 48)).utterances) {
    std::string text = row.text;
    for (char& letter : text)
      letter = letter == 'a' || letter == 'b' ? static_cast<char>('a' + 'b' - letter) : letter;
    rows += row.audio + "," + text + "\n";
  }
  const Outcome trained = run_asr({"train", "--init", stored_file("model-v1.safetensors"), "--train",
                                   folder.write("swapped.csv", rows), "--lr", "0.03", "--batch-size", "5",
                                   "--epochs", "12", "--out", folder / "run"});
  REQUIRE(trained.out == Mentions{"before training"});
  REQUIRE(run_asr({"report", folder / "run"}).status == 0);
  const std::string page = read_file(folder / "run/report.html");
  CHECK(page == Mentions{"What fine-tuning changed", "Words mended: ", "Words broken: "});
  CHECK(page.find("Words mended: 0") == std::string::npos);
}

TEST_CASE("Whisper trains on rows of any language that it is told, and refuses one that it lacks",
          "[adaptation]") {
  Project project;
  write_tone_corpus(project.folder, "train", 6);
  project.config.arch.clear();
  project.config.init = stored_file("whisper");
  project.config.dev = project.config.train;
  project.config.epochs = 8;
  project.config.language = "German";
  for (const Index rank : {16, 0}) {
    project.config.lora = rank;
    project.config.lr = 3e-3;
    project.run(std::to_string(rank));
    CHECK(project.epochs.back().dev_loss < project.epochs.front().dev_loss);
    CHECK((project.notes.find("and decoder frozen") != std::string::npos) == (rank > 0));
  }
  project.config.language = "fr";
  CHECK(project.error("french") == Mentions{"fr"});
  CHECK(project.error_setting == "language");
}

}  // namespace asr::test::adaptation
