// Runs `asr deepspeech` with the command lines that DeepSpeech's users write.

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "asr/importers/deepspeech.h"
#include "asr/importers/load_model.h"
#include "asr/train/options.h"
#include "deepspeech/flags.h"
#include "options/usage_error.h"
#include "support/catch.h"
#include "support/deepspeech_files.h"
#include "support/expected.h"
#include "support/process.h"
#include "support/tones.h"

namespace asr::test {
namespace {

namespace fs = std::filesystem;
using app::Flags;
using Json = nlohmann::json;

Flags parse(const Arguments& arguments) { return {app::training_flags(), arguments}; }

std::string refusal_of(const Arguments& arguments) {
  try {
    parse(arguments);
  } catch (const app::UsageError& error) {
    return error.what();
  }
  return "no error";
}

// A scratch folder that is the current directory while this object exists.
class WorkingFolder : public Scratch {
 public:
  WorkingFolder() { fs::current_path(*this / ""); }
  WorkingFolder(const WorkingFolder&) = delete;
  WorkingFolder& operator=(const WorkingFolder&) = delete;
  ~WorkingFolder() {
    std::error_code gone;
    fs::current_path(earlier_, gone);
  }

  void write_an4(const std::string& name, std::size_t first, std::size_t count) const {
    const std::vector<std::string> rows = split(read_file(shared("an4/train.csv")), '\n');
    std::string text = rows[0] + "\n";
    for (std::size_t row = first; row < first + count; ++row)
      text += shared("an4") + "/" + rows.at(row) + "\n";
    write(name, text);
  }

 private:
  fs::path earlier_ = fs::current_path();
};

Outcome deepspeech(const std::string& line) { return run_asr(Arguments{"deepspeech"} + split(line, ' ')); }

Outcome succeed(const std::string& line) {
  const Outcome outcome = deepspeech(line);
  INFO(line + "\n" + outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome;
}

// The first native asr command that was printed, split at spaces. No argument in these tests is quoted.
Arguments native_command(const Outcome& outcome) {
  const std::string mark = "native command: asr ";
  return split(split(outcome.err.substr(outcome.err.find(mark) + mark.size()), '\n')[0], ' ');
}

float first_of(const std::string& model, const std::string& tensor) {
  return *load_model(model).file.find(tensor).data();
}

constexpr std::string_view tiny =
    "--train_files train.csv --n_hidden 8 --train_batch_size 4 --checkpoint_dir ckpt ";

std::string tiny_with(const std::string& more) { return std::string(tiny) + more; }

}  // namespace

TEST_CASE("DeepSpeech flags are parsed with the syntax of absl.flags", "[deepspeech]") {
  const Flags flags = parse({"-epochs",
                             "3",
                             "--epochs=4",
                             "--early_stop",
                             "True",
                             "--noshow_progressbar",
                             "--layer_norm=T",
                             "--lm_beta",
                             "-1",
                             "--scorer",
                             "--odd",
                             "--augment",
                             "pitch",
                             "--augment=tempo[p=1]",
                             "--train_files=a.csv,,b.csv",
                             "--undefok=mine",
                             "--nomine",
                             "--reverse_dev",
                             "False",
                             "--feature_cache",
                             "x",
                             "--dropout_rate4",
                             "0",
                             "stray",
                             "--",
                             "--epochs=5"});
  CHECK(flags.integer("epochs") == 4);
  CHECK((flags.on("early_stop") && flags.on("layer_norm") && !flags.on("show_progressbar") &&
         !flags.on("reverse_dev")));
  CHECK(flags.number("lm_beta") == -1);
  CHECK(flags.text("scorer_path") == "--odd");
  CHECK(flags.all("augment") == Arguments{"pitch", "tempo[p=1]"});
  CHECK(flags.list("train_files") == Arguments{"a.csv", "b.csv"});
  CHECK(flags.integer("n_hidden") == 2048);
  CHECK(Json(flags.notes()).dump() ==
        Mentions{"--reverse_dev False turns it off", "stray", "ignoring --feature_cache", "--dropout_rate4"});

  CHECK(refusal_of({"--epoch", "3"}) == "unknown flag --epoch");
  CHECK(refusal_of({"--noepochs"}) == "unknown flag --noepochs");
  CHECK(refusal_of({"--epochs"}) == "--epochs needs a value");
  CHECK(refusal_of({"--epochs=1.5"}) == Mentions{"--epochs", "whole number", "1.5"});
  CHECK(refusal_of({"--early_stop=yes"}) == Mentions{"--early_stop", "true or false"});
  CHECK(refusal_of({"--export_tflite"}) == Mentions{"--export_tflite is not supported"});
  CHECK(refusal_of({"--n_trials=9"}) == Mentions{"--n_trials", "asr lm tune"});
  CHECK(refusal_of({"--noexport_zip", "--lm_alpha_max=5.0"}) == "no error");
}

TEST_CASE("Nested flag files are expanded in order, and an error names the line", "[deepspeech]") {
  const Scratch folder;
  const std::string inner =
      folder.write("inner", "\xEF\xBB\xBF--n_hidden\r\n 64 \r\n--export_license='a b'\r\n--epochs=2");
  const std::string outer =
      folder.write("outer", "# note\n\n// note\n--epochs=1\n--flagfile=" + inner + "\n--beam_width=9\n");
  const Flags flags = parse({"--beam_width=5", "--flagfile", outer, "--n_hidden=32"});
  CHECK(flags.all("n_hidden") == Arguments{"64", "32"});
  CHECK((flags.integer("epochs") == 2 && flags.integer("beam_width") == 9));
  CHECK(flags.text("export_license") == "'a b'");
  CHECK(refusal_of({"--flagfile", folder.write("bad", "\n--epochs 3\n")}) == Mentions{"bad:2", "with ="});
  CHECK(refusal_of({"--flagfile", folder.write("loop", "--flagfile=" + folder / "loop")}) ==
        Mentions{"loop:1", "cycle"});
}

TEST_CASE("DeepSpeech flags become training settings, and the printed command trains the same model",
          "[deepspeech]") {
  const WorkingFolder folder;
  write_tone_corpus(folder, "train", 8);
  write_tone_corpus(folder, "dev", 2);
  const Outcome outcome = succeed(tiny_with(
      "--dev_files dev.csv --metrics_files train.csv --epochs 2 --dropout_rate 0.2 --dropout_rate6 0.4 "
      "--layer_norm --relu_clip 6 "
      "--early_stop --es_epochs 7 --reduce_lr_on_plateau --plateau_epochs 3 --limit_train 6 --reverse_train "
      "--beta2 0.9 --max_to_keep 1 --random_seed 3 "
      "--augment overlay[source=dev.csv,snr=20] --summary_dir logs --nouse_allow_growth --memory-limit 64M"));
  CHECK(outcome.err == Mentions{"train: 6 utterances", "noise: 2 utterances", "train.csv (watched): loss",
                                "64.0 MiB reserved"});
  const TrainingOptions config = TrainingOptions::read("ckpt/asr-1/config.toml");
  CHECK((config.patience == 7 && config.plateau_epochs == 3 && config.limit_train == -6 && config.seed == 3));
  CHECK((config.optimizer.beta2 == 0.9 && config.optimizer.clip == 0 && config.optimizer.weight_decay == 0));
  const StoredModel model = load_model("ckpt");
  const auto settings =
      deepspeech::Settings::of(model.description.architecture).value_or(deepspeech::Settings());
  CHECK((settings.dropout[2] == 0.2 && settings.dropout[3] == 0.4 && settings.layer_norm &&
         settings.relu_clip == 6));
  CHECK(model.description.vocabulary.blank() == 28);
  CHECK(!fs::is_empty("logs/asr-1/metrics"));

  Arguments native = native_command(outcome);
  *(std::ranges::find(native, "--out") + 1) = "again";
  REQUIRE(run_asr(native).status == 0);
  CHECK(load_model("again").file.metadata("checksum") == model.file.metadata("checksum"));
}

TEST_CASE("A second DeepSpeech command resumes the weights, Adam moments and learning rate", "[deepspeech]") {
  const WorkingFolder folder;
  write_tone_corpus(folder, "train", 4);
  const std::string plain = tiny_with("--dropout_rate 0 --threads 1 ");
  succeed(plain + "--epochs 2 --learning_rate 0.01");
  CHECK(succeed(plain + "--epochs 1").err == Mentions{"learning rate of 0.01 holds"});
  succeed(plain + "--epochs 3 --learning_rate 0.01 --checkpoint_dir whole");
  CHECK(std::abs(first_of("ckpt/asr-2", "layers.3.input") - first_of("whole", "layers.3.input")) < 1e-6);
  CHECK(first_of("ckpt/asr-1", "layers.3.input") != first_of("ckpt", "layers.3.input"));

  folder.write("other.txt", "a\nb\nc\n \n");
  CHECK(deepspeech(plain + "--alphabet_config_path other.txt").err ==
        Mentions{"other.txt", "--drop_source_layers"});
  CHECK(deepspeech(plain + "--n_hidden 9").err == Mentions{"layer_1/weights", "--n_hidden 8"});
  CHECK(deepspeech(plain + "--layer_norm").err == Mentions{"LayerNorm", "--nolayer_norm"});
  CHECK(deepspeech(plain + "--load_train best").err == Mentions{"ckpt", "no best checkpoint"});
  succeed(plain +
          "--epochs 1 --alphabet_config_path other.txt --drop_source_layers 2 --learning_rate 1e-12 "
          "--force_initialize_learning_rate");
  CHECK(load_model("ckpt").description.vocabulary.listing() == "abc ");
  CHECK(first_of("ckpt/asr-3", "layers.3.input") == first_of("ckpt/asr-2", "layers.3.input"));
  CHECK(first_of("ckpt/asr-3", "layers.4.weight") != first_of("ckpt/asr-2", "layers.4.weight"));
}

TEST_CASE("A given alphabet is kept in every run, despite other alphabet files or text normalisation",
          "[deepspeech]") {
  const WorkingFolder folder;
  folder.write("clip.wav", wav_bytes(speak("abcab")));
  folder.write("train.csv", "wav_filename,transcript\nclip.wav,e\u0301 \u095B\n");
  folder.write("mine.txt", " \ne\n\u0301\n\u095B\n");
  const StoredArrays weights = deepspeech_weights(8, 4);
  write_checkpoint(folder, "ckpt", weights);
  folder.write("ckpt/alphabet.txt", "e\n \nx\ny\n");
  const std::string command = tiny_with("--alphabet_config_path mine.txt --epochs 1 --learning_rate 1e-12 ");
  for (const char* more : {"", "", "--drop_source_layers 1", "--load_train init"}) {
    CHECK(succeed(command + more).err == Mentions{"0 skipped"});
    CHECK(load_model("ckpt").description.vocabulary.listing() == " e\u0301\u095B");
    CHECK((first_of("ckpt", "output.bias") == weights.at("layer_6/bias").values[0]) == (*more == '\0'));
  }
  CHECK(deepspeech(command + "--checkpoint_dir ckpt/train-7").err == Mentions{"train-7", "not a folder"});
  CHECK(deepspeech(command + "--load_checkpoint_dir typo --drop_source_layers 1").err ==
        Mentions{"typo", "no checkpoint"});
}

TEST_CASE("Test and export inputs are checked before training, and Ctrl-C skips to those stages",
          "[deepspeech]") {
  const WorkingFolder folder;
  write_tone_corpus(folder, "train", 4);
  for (const std::string flag :
       {"--test_files", "--scorer_path", "--one_shot_infer", "--alphabet_config_path", "--augment"}) {
    const Outcome outcome = deepspeech(tiny_with(flag + " absent"));
    CHECK((outcome.status > 0 && outcome.err == Mentions{"absent"} &&
           !fs::exists("ckpt/asr-1/last.safetensors")));
  }
  for (const int signal : {SIGTERM, SIGINT}) {
    Program program(Arguments{"deepspeech"} + split(tiny_with("--epochs 100000 --export_dir out"), ' '));
    REQUIRE(program.wait_for_message("epoch 2 "));
    program.signal(signal);
    CHECK(program.wait().status == (signal == SIGINT ? 0 : 1));
    CHECK(fs::exists("out/output_graph.safetensors") == (signal == SIGINT));
  }
}

TEST_CASE("Bytes output mode learns any writing system, and the client can use its export", "[deepspeech]") {
  const WorkingFolder folder;
  const std::vector<std::pair<std::string, std::string>> rows{{wav_bytes(speak("abcab")), "你é"}};
  folder.write("one.sdb", sample_database(rows));
  folder.write("clip.wav", rows[0].first);
  folder.write("out/output_graph.pb", "stale");
  const Outcome outcome = succeed(
      "--bytes_output_mode --train_files one.sdb --test_files one.sdb --n_hidden 32 --epochs 400 "
      "--layer_norm "
      "--learning_rate 0.003 --checkpoint_dir ckpt "
      "--test_output_file results/all.json --export_dir out --remove_export --export_license a:\"b "
      "--one_shot_infer clip.wav --log_level 3");
  CHECK(outcome.err.empty());
  CHECK(outcome.out == Mentions{"Test on one.sdb - WER: 0.000000, CER: 0.000000, loss: ", "Median WER",
                                " - res: \"你é\"", "-\n你é\n"});
  const Json result = Json::parse(read_file("results/all.json")).at(0);
  CHECK((result.size() == 10 && result["res"] == "你é" && result["char_length"] == 2 && result["loss"] > 0));
  CHECK(read_file("out/author_model_0.0.1.md") == Mentions{R"(license: "a:\"b")"});
  CHECK(succeed("--model out/output_graph.pb --audio clip.wav").out == "你é\n");
}

TEST_CASE("Commands from DeepSpeech's users run to the end, and leave its checkpoint as it was", "[shared]") {
  const std::string original = shared("deepspeech/fixtures/checkpoint_cudnn");
  const WorkingFolder folder;
  for (const fs::path& file : fs::directory_iterator(original))
    folder.write("copy/" + file.filename().string(), read_file(file));
  folder.write("alphabet.txt", read_file(shared("deepspeech/fixtures/alphabet.txt")));
  folder.write_an4("a.csv", 1, 6);
  folder.write_an4("b.csv", 7, 3);
  folder.write_an4("one.csv", 321, 1);

  CHECK(succeed("--n_hidden 32 --checkpoint_dir copy --alphabet_config_path alphabet.txt --epochs 3 "
                "--train_files a.csv --dev_files b.csv --test_files b.csv "
                "--learning_rate 0.0001 --use_allow_growth true --train_cudnn true --test_batch_size=128 "
                "--train_batch_size=128 --dev_batch_size=128")
            .out == Mentions{"Test on b.csv - WER: "});
  CHECK(first_of("copy", "output.bias") != first_of(original, "output.bias"));
  for (const fs::path& file : fs::directory_iterator(original))
    CHECK(read_file("copy" / file.filename()) == read_file(file));

  succeed(
      "--alphabet_config_path alphabet.txt --train_files a.csv --dev_files b.csv --test_files b.csv "
      "--train_batch_size 80 --n_hidden 375 --epochs 1 "
      "--early_stop True --dropout_rate 0.22 --learning_rate 0.00095 --report_count 100 --export_dir out "
      "--checkpoint_dir ckpt");
  CHECK(first_of("out/output_graph.safetensors", "output.bias") != 0);

  fs::remove_all("ckpt");
  CHECK(succeed("--noshow_progressbar --train_files one.csv --test_files one.csv --train_batch_size 1 "
                "--test_batch_size 1 --n_hidden 100 --epochs 200 --checkpoint_dir ckpt")
            .out == Mentions{"Test on one.csv - WER: 0.000000"});
}

TEST_CASE("Evaluation and the inference client give DeepSpeech's loss, texts and scores", "[shared]") {
  const std::string fixtures = shared("deepspeech/fixtures");
  const WorkingFolder folder;
  fs::create_directory_symlink(fixtures, "ds");
  const Outcome tested = succeed(
      "--checkpoint_dir ds/checkpoint_cudnn --test_files ds/sample.csv --load_evaluate last --scorer "
      "ds/lm/lm.scorer --test_output_file out.json");
  const Json result = Json::parse(read_file("out.json")).at(0);
  CHECK(result["res"] == "one three seven");
  CHECK(std::abs(result["loss"].get<double>() -
                 Json::parse(read_file("ds/expected/cudnn.json"))["last"]["ctc_loss"].get<double>()) < 1e-3);
  CHECK(run_asr(native_command(tested)).out == Mentions{"WER 0.00%"});

  const Json cases = Json::parse(read_file("ds/expected/beam_search.json"));
  const std::string client = "--model ds/export/output_graph.pbmm --audio ds/sample.wav --precision f32 ";
  CHECK(succeed(client + "--extended").out == cases[0]["results"][0]["text"].get<std::string>() + "\n");
  const Json found = Json::parse(
      succeed(client + "--scorer ds/lm/lm.scorer --beam_width 100 --json --candidate_transcripts 2").out);
  CHECK(std::abs(found["metadata"]["confidence"].get<double>() -
                 cases[1]["results"][0]["confidence"].get<double>()) < 0.01);
  CHECK((found["transcripts"].size() == 2 && found["alternatives"].size() == 1));
  CHECK(found["transcripts"][0]["words"][2]["word"] == "seven");
  CHECK(found["transcripts"][0]["words"][2]["start_time"] == found["words"][2]["time"]);
  CHECK(succeed("-m ds/export/output_graph.pb -a ds -t").out ==
        Mentions{"> ds/sample.wav\noe three seve\ncpu_time_overall="});
  const std::string steps = succeed(client + "--stream 320").out;
  CHECK((steps.starts_with("\no") && steps.ends_with("\n" + succeed(client).out)));
  CHECK(std::ranges::count(steps, '\n') > 4);
}

}  // namespace asr::test
