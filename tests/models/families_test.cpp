// End-to-end tests of training and decoding with transducers (RNN-T) and with word pieces.

#include <nlohmann/json.hpp>

#include "asr/core/file.h"
#include "asr/importers/load_model.h"
#include "asr/models/heads/transducer.h"
#include "asr/models/recognizer.h"
#include "support/process.h"
#include "support/project.h"

namespace asr::test {
namespace {

void use_transducer(Project& project, const std::string& transducer = {}) {
  std::string network = read_file(stored_file("tones-transducer.toml"));
  if (!transducer.empty()) network.replace(network.find("[transducer]"), std::string::npos, transducer);
  project.config.arch = project.folder.write("transducer.toml", network);
}

// Makes the training set too large for a transducer's prediction network to memorise.
void enlarge_corpus(Project& project) { write_tone_corpus(project.folder, "train", 400); }

constexpr const char* stateless_additive = R"([transducer]
  embedding = 4
  joint = "add"
  joint_width = 16
  activation = "relu"
  predictor = [{type = "conv1d", channels = 8, kernel = 2, causal = true}, {type = "conv1d", channels = 16, kernel = 2, causal = true}])";

void check_transcripts(const std::string& model) {
  Context ctx(tested_device());
  for (const int beam : {1, 4}) {
    CAPTURE(beam);
    const std::vector<std::vector<float>> batch{speak("cab ba c"), {}, speak("b ac")};
    const std::vector<Transcript> transcripts = Recognizer(ctx, model, {beam}).transcribe_batch(batch);
    REQUIRE(transcripts[0].text == "cab ba c");
    CHECK(transcripts[1].text.empty());
    CHECK(transcripts[2].text == "b ac");
    CHECK(std::abs(transcripts[0].words[1].start - (5 * tone_seconds)) < 1.5 * tone_seconds);
    CHECK(transcripts[0].words[1].confidence > 0.3);
  }
}

}  // namespace

TEST_CASE("A transducer of format version 1 decodes, greedily and with a beam", "[families]") {
  check_transcripts(stored_file("transducer-v1.safetensors"));
}

TEST_CASE("A transducer search computes the same logits as training, with an LSTM or a stateless predictor",
          "[families]") {
  for (const std::string& kind : {std::string(), std::string(stateless_additive)}) {
    Project project;
    use_transducer(project, kind);
    Context ctx(tested_device(), strict());
    const Model model(ctx, {Architecture::find(project.config.arch), {}, Alphabet(U"abc ")}, 1);
    const auto& transducer = dynamic_cast<const TransducerHead&>(model.head());
    const Sequence encoded =
        model.encode(ctx, std::vector<std::vector<float>>{model.front_end()(speak("a"))});
    const std::vector<TransducerHead::TokenIds> labels{{2, 0, 0, 3, 1}};
    const std::vector<float> frame = transducer.project(ctx, encoded).values.to_host(ctx);
    const std::vector<float> rows =
        transducer.project_predicted(ctx, transducer.predict(ctx, labels)).values.to_host(ctx);
    const std::vector<float> weight = transducer.output_weight().to_host(ctx);

    const auto scorer = transducer.scorer(ctx, transducer.project(ctx, encoded));
    TransducerScorer::State state = scorer->start();
    for (std::size_t u = 0; u < 5; ++u) {
      std::vector<float> expected = transducer.output_bias().to_host(ctx);
      for (std::size_t i = 0; i < weight.size(); ++i) {
        const float sum = frame[(3 * std::size_t{16}) + (i % 16)] + rows[(u * 16) + (i % 16)];
        expected[i / 16] += weight[i] * (kind.empty() ? std::tanh(sum) : std::max(sum, 0.0F));
      }
      CHECK(largest_difference(scorer->logits(std::vector<TransducerScorer::Query>{{0, 3, state}}),
                               expected) < 1e-5);
      state = scorer->extend(std::vector<TransducerScorer::Step>{{state, labels[0][u]}})[0];
    }
  }
}

TEST_CASE("A transducer converges with the exact loss without auxiliary CTC, and with the pruned loss",
          "[families][slow-when-simulated]") {
  Project project;
  use_transducer(project);
  enlarge_corpus(project);
  project.config.transducer.ctc_weight = 0;
  CHECK(project.best_wer("exact") == 0);
  check_transcripts(project.folder / "exact");

  use_transducer(project, stateless_additive);
  project.config.transducer = {.loss = TransducerSettings::Loss::pruned, .band = 3, .fast_emit = 0.01};
  CHECK(project.best_wer("pruned") == 0);
  CHECK(read_file(project.folder / "pruned/checkpoint.safetensors").find("training.acoustic") !=
        std::string::npos);
  CHECK(read_file(project.folder / "pruned/best.safetensors").find("training.") == std::string::npos);
}

TEST_CASE("A pruned transducer with word pieces resumes exactly, and matches the CPU's losses",
          "[families]") {
  Project project;
  use_transducer(project);
  project.options.precision = Precision::f32;
  project.config.epochs = 1;
  project.config.pieces = 9;
  project.config.transducer.loss = TransducerSettings::Loss::pruned;
  project.run("unbroken");
  const std::vector<double> losses = project.mean_losses;
  project.batches_until_interrupt = 4;
  CHECK_FALSE(project.run().has_value());
  project.run();
  CHECK(project.weights("run") == project.weights("unbroken"));

  project.device = Device::cpu();
  project.options.threads = 1;
  project.run("cpu");
  CHECK(largest_difference(project.mean_losses, losses) < 1e-3 * losses.back());
}

TEST_CASE("Fine-tuning a transducer keeps each character's embedding and output weights", "[families]") {
  Project project;
  project.config.arch.clear();
  project.config.init = stored_file("transducer-v1.safetensors");
  project.config.alphabet = project.folder.write("reordered.txt", "z\nc\nb\n \na\n");
  project.config.max_steps = 1;
  CHECK(project.best_wer() == 0);
}

TEST_CASE("A TDT's training lowers its loss, and fine-tuning on a new alphabet keeps its durations' rows",
          "[families]") {
  Project project;
  use_transducer(project, "[transducer]\nembedding = 4\njoint_width = 16\ndurations = [0, 1, 3]");
  project.config.epochs = 2;
  project.config.best_by = TrainingOptions::BestBy::last;
  project.config.transducer.sigma = 0.05;
  project.run("first");
  CHECK(project.epochs.at(1).train_loss < project.epochs.at(0).train_loss);

  project.config.arch.clear();
  project.config.init = project.folder / "first";
  project.config.alphabet = project.folder.write("larger.txt", "z\nc\nb\n \na\n");
  project.config.max_steps = 1;
  project.config.lr = 1e-12;
  project.run("second");
  const auto blank_and_durations = [&](const std::string& name, Index rows) {
    Context cpu(Device::cpu());
    const std::vector<float> bias = load_model(project.folder / name).file.find("output.bias").to_host(cpu);
    REQUIRE(std::ssize(bias) == rows);
    return std::vector<float>(bias.end() - 4, bias.end());
  };
  CHECK(largest_difference(blank_and_durations("first", 8), blank_and_durations("second", 9)) < 1e-9);
}

TEST_CASE("Training refuses a pruned loss for a TDT, and sigma for a plain transducer", "[families]") {
  Project project;
  use_transducer(project);
  project.config.transducer.sigma = 0.05;
  CHECK(project.error() == Mentions{"sigma applies only"});
  use_transducer(project, "[transducer]\ndurations = [1, 2]");
  project.config.transducer.loss = TransducerSettings::Loss::pruned;
  CHECK(project.error() == Mentions{"TDT", "no pruned loss"});

  // With no duration of 0, each label needs a frame of its own.
  project.config.transducer = {};
  project.folder.write("train.csv", "wav_filename,transcript\ntrain/0.wav," + std::string(60, 'a') + "\n");
  CHECK(project.error() == Mentions{"needs 61 frames"});
}

TEST_CASE("Word pieces are trained or given, and are stored in the model file",
          "[families][slow-when-simulated]") {
  Project project;
  project.config.pieces = 8;
  enlarge_corpus(project);
  CHECK(project.best_wer("trained") == 0);
  CHECK(project.notes == Mentions{"8 word pieces", "| a|"});
  check_transcripts(project.folder / "trained");

  const Vocabulary stored = load_model(project.folder / "trained").description.vocabulary;
  project.config.pieces.reset();
  project.config.piece_model = project.folder.write("pieces.model", stored.pieces()->model());
  project.folder.write("dev.csv", read_file(project.config.dev[0]) + "dev/0.wav,aß\n");
  const std::vector<double> losses = project.mean_losses;
  project.run("given");
  CHECK(project.mean_losses == losses);
  CHECK(project.notes == Mentions{"dev.csv:10", "U+00DF", "no word piece"});

  project.config.piece_model = project.folder.write("pieces.vocab", "<unk>\t0\n");
  CHECK(project.error() == Mentions{"pieces.vocab", ".model file"});
  project.config.piece_model.clear();
  project.config.pieces = 4;
  CHECK(project.error() == Mentions{"4 word pieces", "at least 5"});
}

TEST_CASE("Trained word pieces can encode every training transcript, including tags such as <unk>",
          "[families]") {
  const std::vector<std::string_view> transcripts{"a <unk> cab", "ß b 日本"};
  const WordPieces pieces = WordPieces::train(transcripts, 40);
  for (const std::string_view text : transcripts) {
    std::string spelt;
    for (const std::int32_t id : pieces.encode(text)) spelt += pieces.spellings()[id];
    CHECK(spelt == " " + std::string(text));
  }
}

TEST_CASE("A transcript with too many labels for the frame rate gives an error that says so", "[families]") {
  Project project;
  project.config.max_steps = 1;
  project.folder.write("train.csv", "wav_filename,transcript\ntrain/0.wav," + std::string(900, 'a') + "\n");
  CHECK(project.error() ==
        Mentions{"train.csv:2", "900 characters are too many for the frame rate", "every 20 ms"});
  project.config.pieces = 3;
  CHECK(project.error() == Mentions{"901 word pieces are too many for the frame rate", "more word pieces"});
  use_transducer(project);
  CHECK(project.error() == Mentions{"needs 57 frames", "every 40 ms"});

  project.folder.write("train.csv", "wav_filename,transcript\ntrain/0.wav," + std::string(60, 'a') + "\n");
  project.config.pieces.reset();
  project.config.dev = project.config.train;
  project.run();
  CHECK(project.notes ==
        Mentions{"1 utterances train without the auxiliary CTC loss", "characters are too many"});
  CHECK(project.epochs.at(0).train_loss > 0);
}

TEST_CASE("The program trains, decodes, scores and describes a transducer", "[families]") {
  const Scratch folder;
  const Outcome trained = run_asr({"train", "--config", write_tone_project(folder), "--arch",
                                   stored_file("tones-transducer.toml"), "--pieces", "7", "--loss", "pruned",
                                   "--max-steps", "2", "--out", folder / "run"});
  CHECK(trained.status == 0);
  CHECK(read_file(folder / "run/config.toml") == Mentions{"pieces = 7", "loss = \"pruned\""});
  CHECK(run_asr({"info", folder / "run"}).out ==
        Mentions{"transducer, a frame every 40 ms", "7 word pieces", "predictor.embedding"});

  const std::string model = stored_file("transducer-v1.safetensors");
  CHECK(run_asr({"eval", "--model", model, "--manifest", folder / "dev.csv", "--beam", "4"}).out ==
        Mentions{"WER 0.00%"});
  const Outcome decoded =
      run_asr({"decode", "--model", model, "--format", "json", "-"}, wav_bytes(speak("ab c")));
  CHECK(nlohmann::json::parse(decoded.out)["words"][1].dump() ==
        Mentions{"\"word\":\"c\"", "start", "end", "confidence"});
}

}  // namespace asr::test
