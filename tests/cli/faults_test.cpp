// External failures during training, such as kills and full disks. Each must give a message that names the
// cause, and lose no checkpoint.

#include <fcntl.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <sstream>

#include "asr/core/limits.h"
#include "asr/core/random.h"
#include "asr/core/stopwatch.h"
#include "asr/core/text_lines.h"
#include "asr/importers/load_model.h"
#include "support/process.h"
#include "support/project.h"

namespace asr::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

// Returns the step of the run's checkpoint, or -1 if there is none. Throws if the checkpoint is damaged.
Index checkpoint_step(const std::string& run) {
  if (!fs::exists(run + "/checkpoint.safetensors")) return -1;
  return Json::parse(TensorFile(run + "/checkpoint.safetensors", checkpoint_format).metadata("progress"))
      .at("step");
}

std::string metrics_without_times(const std::string& run) {
  std::string all;
  std::istringstream lines(read_file(run + "/metrics.jsonl"));
  for (std::string line; std::getline(lines, line);) {
    Json epoch = Json::parse(line);
    epoch.erase("seconds");
    all += epoch.dump();
  }
  return all;
}

void require_same_run(const std::string& run, const std::string& unbroken) {
  for (const char* name : {"/best.safetensors", "/last.safetensors"})
    REQUIRE((read_file(run + name) == read_file(unbroken + name)));
  REQUIRE(metrics_without_times(run) == metrics_without_times(unbroken));
}

// An epoch is reported only once its checkpoint is written.
Index epochs_reported(const std::string& messages) {
  const std::size_t last = messages.rfind("dev WER");
  return last == std::string::npos ? 0 : std::stoll(messages.substr(messages.rfind("epoch ", last) + 6));
}

}  // namespace

TEST_CASE("200 kills at random moments lose no finished checkpoint", "[faults][slow-when-sanitized]") {
  const Scratch folder;
  const std::string config = write_tone_project(folder);
  folder.write("tones.toml",
               "checkpoint_seconds = 0\n" + read_file(config));  // many kills then land in a write
  const Arguments train{"train", "--config", config, "--epochs", "6", "--threads", "2", "--out"};
  const Stopwatch clock;
  REQUIRE(run_asr(train + Arguments{folder / "unbroken"}).status == 0);
  const double seconds = clock.seconds();

  Random random(1);
  for (int run = 0, kills = 0; kills < 200; ++run) {
    REQUIRE(run < 1000);
    const std::string out = folder / std::to_string(run);
    Index saved = -1;
    // The delay before the kill grows, so that even on a slow machine the program gets past its start-up.
    for (double longest = seconds / 4;; longest *= 1.1, ++kills) {
      Program program(train + Arguments{out});
      usleep(static_cast<useconds_t>(1e6 * longest * random.uniform(0, 1)));
      const Index before_kill = checkpoint_step(out);
      program.signal(SIGKILL);
      const Outcome outcome = program.wait();
      INFO(outcome.err);
      if (outcome.status == 0) break;
      REQUIRE(outcome.status == -SIGKILL);
      const Index least = std::max({saved, before_kill, (10 * epochs_reported(outcome.err)) - 1});
      saved = checkpoint_step(out);
      REQUIRE(saved >= least);
      if (saved > 0) REQUIRE_NOTHROW(load_model(out));
    }
    require_same_run(out, folder / "unbroken");
  }
}

TEST_CASE("Ctrl-C and SIGTERM save a checkpoint, and a folder takes one run at a time", "[faults]") {
  const Scratch folder;
  const Arguments train{"train", "--config",    write_tone_project(folder), "--epochs", "99999",
                        "--out", folder / "run"};
  for (const int signal : {SIGINT, SIGTERM}) {
    Program program(train);
    REQUIRE(program.wait_for_message("dev WER"));
    CHECK(run_asr(train).err == Mentions{"another run"});
    program.signal(signal);
    const Outcome outcome = program.wait();
    CHECK(outcome.status == 1);
    CHECK(outcome.err ==
          Mentions{signal == SIGINT ? "epoch 1 " : "resuming in epoch", "interrupted", "same command"});
  }
}

TEST_CASE("A disk that fills at any file stops the run, which then resumes as if it had not", "[faults]") {
  Project project;
  project.config.epochs = 3;
  project.run("unbroken");
  for (const std::string name :
       {"best.safetensors", "metrics.jsonl", "last.safetensors", "checkpoint.safetensors"}) {
    const std::string run = project.folder / name;
    project.after_step = [&] {
      if (project.mean_losses.size() != 15) return;
      fs::rename(fs::path(run) / name, project.folder / "away");
      fs::create_symlink("/dev/full", fs::path(run) / name);
    };
    CHECK(project.error(name) == Mentions{name, "the disk is full"});
    fs::rename(project.folder / "away", fs::path(run) / name);
    CHECK(checkpoint_step(run) == 10);
    project.after_step = [] {};
    project.run(name);
    require_same_run(run, project.folder / "unbroken");
  }
}

TEST_CASE("A limit on file sizes ends a run with a message, not a signal", "[faults]") {
  const Scratch folder;
  const Arguments limited{"-c",       "ulimit -f 16 && exec \"$@\"", "sh",    ASR_PROGRAM,   "train",
                          "--config", write_tone_project(folder),    "--out", folder / "run"};
  const Outcome outcome = Program(limited, "", -1, "/bin/sh").wait();
  CHECK(outcome.status == 1);
  CHECK(outcome.err == Mentions{"checkpoint.safetensors", "ulimit -f"});
  for (const fs::path& file : fs::directory_iterator(folder / "run")) CHECK(file.extension() != ".partial");
}

TEST_CASE("A run whose folder is removed stops, and writes nothing into another run's", "[faults]") {
  Project project;
  project.after_step = [&] {
    if (project.mean_losses.size() != 3) return;
    fs::remove_all(project.folder / "run");
    project.folder.write("run/.lock", "");
  };
  CHECK(project.error() == Mentions{"was removed", "another run directory"});
  CHECK_FALSE(fs::exists(project.folder / "run/best.safetensors"));
}

TEST_CASE("Copying a kept checkpoint over the newest harms no other, and the run goes back to it",
          "[faults]") {
  Project project;
  project.config.epochs = 3;
  project.config.keep_checkpoints = 5;
  project.run("unbroken");
  project.run();
  File(project.folder / "run/checkpoint.safetensors", File::Mode::overwrite)
      .write(read_file(project.folder / "run/checkpoint-10.safetensors"));
  for (const std::string name : {"run/checkpoint-30.safetensors", "run/checkpoint-best.safetensors"})
    CHECK(Json::parse(TensorFile(project.folder / name, checkpoint_format).metadata("progress"))["step"]
              .get<int>() > 10);
  project.run();
  require_same_run(project.folder / "run", project.folder / "unbroken");
}

TEST_CASE("Resuming names the setting that was added, and replaces a best model that is gone", "[faults]") {
  Project project;
  project.config.epochs = 1;
  project.run();
  project.config.epochs = 2;
  project.config.add_effect("reverb");
  CHECK(project.error() == Mentions{"no such setting; now effects"});
  project.config.augment.effects.clear();
  fs::remove(project.folder / "run/best.safetensors");
  CHECK(project.run().value_or(EpochMetrics()).epoch == 2);
  CHECK(project.notes == Mentions{"best.safetensors: is missing"});
  CHECK(fs::exists(project.folder / "run/best.safetensors"));
}

TEST_CASE("A closed terminal saves a checkpoint, and a closed pipe stops nothing", "[faults]") {
  const Scratch folder;
  const Arguments train{"train", "--config", write_tone_project(folder), "--out", folder / "run", "--epochs"};
  Program(Arguments{"-c", R"("$0" "$@" 2>&1 >/dev/null | grep -q "epoch 1")", ASR_PROGRAM} + train +
              Arguments{"6"},
          "", -1, "/bin/sh")
      .wait();
  CHECK(checkpoint_step(folder / "run") == 60);

  const auto inherited = std::signal(SIGHUP, SIG_DFL);  // the tests may run under nohup
  Program program(train + Arguments{"100000"});
  std::signal(SIGHUP, inherited);
  REQUIRE(program.wait_for_message("epoch 7 "));
  program.signal(SIGHUP);
  CHECK(program.wait().err == Mentions{"interrupted"});
}

TEST_CASE("A read-only folder is refused before any data is read", "[faults]") {
  Project project;
  fs::create_directory(project.folder / "closed");
  fs::permissions(project.folder / "", fs::perms::others_exec, fs::perm_options::add);
  fs::permissions(project.folder / "closed", static_cast<fs::perms>(0555));
  setfsuid(65534);  // root may write anywhere; for anyone else this does nothing
  const std::string in_it = project.error("closed");
  const std::string under_it = project.error("closed/run");
  setfsuid(geteuid());
  CHECK(in_it == Mentions{"closed", "read-only"});
  CHECK(under_it == Mentions{"closed/run", "read-only"});
  CHECK(project.notes.empty());
}

TEST_CASE("A damaged checkpoint is named and left as it is, with the way to go on", "[faults]") {
  Project project;
  project.config.epochs = 1;
  project.run();
  project.config.epochs = 2;
  const std::string path = project.folder / "run/checkpoint.safetensors";
  const std::string intact = read_file(path);
  const std::string weights = project.weights("run");
  std::vector<std::string> damaged{"", intact.substr(0, intact.size() / 2), std::string(intact.size(), '\0')};
  for (const std::size_t at : {std::size_t{1}, intact.find("asr-checkpoint"), intact.size() - 1})
    damaged.emplace_back(intact)[at] ^= 2;
  for (const std::string& bytes : damaged) {
    project.folder.write("run/checkpoint.safetensors", bytes);
    CHECK(project.error() ==
          Mentions{path + ": is damaged", "fine-tuning from " + (project.folder / "run/last.safetensors")});
    CHECK((read_file(path) == bytes && project.weights("run") == weights));
  }
  project.folder.write("run/last.safetensors", "");
  CHECK(project.error() == Mentions{"fine-tuning from " + (project.folder / "run/best.safetensors")});
}

TEST_CASE("A clip that vanishes mid-run is named, and the run resumes once it is back", "[faults]") {
  Project project;
  project.config.epochs = 3;
  project.config.feature_cache_mib = 0;
  project.run("unbroken");
  const std::string clip = project.folder / "train/7.wav";
  project.after_step = [&] {
    if (project.mean_losses.size() == 10) fs::rename(clip, project.folder / "away");
  };
  CHECK(project.error() == Mentions{"train.csv:9", clip, "No such file", "restore the file"});
  CHECK(checkpoint_step(project.folder / "run") == 10);
  project.after_step = [] {};
  CHECK(project.error() == Mentions{"training data", "skipped", "fine-tuning from"});
  CHECK(project.notes == Mentions{"skipping", clip});
  fs::rename(project.folder / "away", clip);
  project.run();
  require_same_run(project.folder / "run", project.folder / "unbroken");
}

TEST_CASE("Resuming with other samples of the same lengths is noted", "[faults]") {
  Project project;
  project.config.epochs = 1;
  project.run();
  project.run();
  CHECK(project.notes.find("other samples") == std::string::npos);
  std::string clip = read_file(project.folder / "train/7.wav");
  project.folder.write("train/7.wav", clip.replace(4000, 4, 4, '\0'));
  project.run();
  CHECK(project.notes == Mentions{"other samples"});
}

TEST_CASE("Past a limit, a file is refused before it is held", "[faults]") {
  Project project;
  const auto sparse = [&](const std::string& name, const std::string& start) {
    fs::resize_file(project.folder.write(name, start), std::uintmax_t{1} << 33U);
    return project.folder / name;
  };
  CHECK(error_of([&] { load_model(sparse("model", std::string("\0\0\0\0\1\0\0\0{", 9))); }) ==
        Mentions{"model: ", "its header", "64 MiB"});
  File endless(project.folder / "line.txt", File::Mode::create_new);
  for (std::size_t bytes = 0; bytes <= limits::line_bytes; bytes += limits::mib)
    endless.write(std::string(limits::mib, 'a'));
  CHECK(error_of([&] { TextLines(project.folder / "line.txt").next(); }) ==
        Mentions{"line.txt:1", "256 MiB"});
  project.config.piece_model = sparse("pieces.model", "");
  CHECK(project.error() == Mentions{"pieces.model", "64.0 MiB"});
  project.config.arch = project.folder.write("net.toml", "[[layer]]\ntype = 'lstm'\nhidden = 60000");
  CHECK(project.error() == Mentions{"net.toml:2", "10 billion parameters"});
  project.folder.write("net.toml", "[[layer]]\ntype = 'lstm'\nhidden = 1e44");
  CHECK(project.error() == Mentions{"net.toml:3", "from 1 to 65536"});
}

}  // namespace asr::test
