#include "model_workloads.h"

#include <fmt/format.h>
#include <sndfile.h>

#include <cstdlib>
#include <filesystem>

#include "asr/core/check.h"
#include "asr/core/output_file.h"
#include "asr/core/random.h"
#include "asr/core/tape.h"
#include "asr/importers/load_model.h"
#include "asr/models/heads/transducer.h"
#include "asr/models/layers/conformer.h"
#include "asr/models/layers/conv.h"
#include "asr/models/layers/linear.h"
#include "asr/models/layers/lstm.h"
#include "asr/models/layers/transformer.h"
#include "asr/models/model.h"
#include "asr/models/recognizer.h"
#include "asr/selftest/catalog.h"
#include "asr/train/trainer.h"
#include "random_parakeet.h"
#include "random_whisper.h"

namespace asr::bench {
namespace {

constexpr int sample_rate = 16000;
constexpr Index labels_per_second = 15;
constexpr std::string_view characters = "abcdefghijklmnopqrstuvwxyz' ";

// The architecture that the importer produces for wav2vec2-base.
constexpr std::string_view wav2vec2_base = R"(
features = {type = "waveform"}
layer = [
  {type = "conv1d", channels = 512, kernel = 10, stride = 5, padding = "none", bias = false, norm = true, norm_groups = 512, activation = "gelu"},
  {type = "conv1d", channels = 512, kernel = 3, stride = 2, padding = "none", bias = false, activation = "gelu", repeat = 4},
  {type = "conv1d", channels = 512, kernel = 2, stride = 2, padding = "none", bias = false, activation = "gelu", repeat = 2},
  {type = "identity", norm = true},
  {type = "linear", outputs = 768, dropout = 0.1},
  {type = "mask"},
  {type = "conv1d", channels = 768, kernel = 128, groups = 16, padding = "same-lower", weight_norm = true, activation = "gelu", residual = true},
  {type = "identity", norm = true, dropout = 0.1},
  {type = "transformer", heads = 12, feed_forward = 3072, rotary = false, pre_norm = false, dropout = 0.1, attention_dropout = 0.1, activation_dropout = 0.1, repeat = 12},
  {type = "identity", dropout = 0.1}]
)";

class TemporaryFolder {
 public:
  TemporaryFolder() : path_((std::filesystem::temp_directory_path() / "asr-bench-XXXXXX").string()) {
    require(mkdtemp(path_.data()) != nullptr, "cannot make a folder such as {}; set TMPDIR", path_);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string operator/(std::string_view name) const { return fmt::format("{}/{}", path_, name); }

 private:
  std::string path_;
};

Index clip_seconds(const Repetition& repetition) { return repetition.small ? 1 : 12; }

std::vector<float> noise(Index seconds) {
  return selftest::random_input("noise", {seconds * sample_rate}, 0.5F).values;
}

Architecture architecture_of(const std::string& name, const Repetition& repetition) {
  Architecture architecture =
      name == "wav2vec2" ? Architecture::parse(wav2vec2_base, name) : Architecture::find(name);
  if (!repetition.miniature) return architecture;
  int repeats = 0;
  std::erase_if(architecture.layers, [&](const std::shared_ptr<const LayerConfig>& layer) {
    const auto* lstm = layer->as<LstmConfig>();
    const bool is_repeated =
        layer->as<BlockConfig>() != nullptr || (lstm != nullptr && lstm->epilogue.residual);
    return is_repeated && ++repeats > 1;
  });
  const auto shrink = [](Index& value, Index largest = 128) { value = std::min(value, largest); };
  for (auto& layer : architecture.layers) {
    if (auto* conv = edit_layer<ConvConfig>(layer)) {
      shrink(conv->channels);
      shrink(conv->epilogue.norm_groups);
    }
    if (auto* linear = edit_layer<LinearConfig>(layer)) shrink(linear->outputs);
    if (auto* lstm = edit_layer<LstmConfig>(layer)) shrink(lstm->hidden);
    for (BlockConfig* block : std::array<BlockConfig*, 2>{edit_layer<TransformerConfig>(layer),
                                                          edit_layer<ConformerConfig>(layer)}) {
      if (block == nullptr) continue;
      shrink(block->feed_forward);
      shrink(block->heads, 2);
    }
  }
  return architecture;
}

void write_wav(const std::string& path, std::span<const float> samples) {
  SF_INFO format{.samplerate = sample_rate, .channels = 1, .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16};
  SNDFILE* const file = sf_open(path.c_str(), SFM_WRITE, &format);
  require(file != nullptr, "cannot write {}: {}", path, sf_strerror(nullptr));
  sf_write_float(file, samples.data(), std::ssize(samples));
  sf_close(file);
}

// Returns random five-letter words, some with an apostrophe, `length` characters in all.
std::string random_text(Index length, Random random) {
  std::string text;
  for (Index i = 0; i < length; ++i) {
    const bool is_inside = i + 1 < length;
    text += i % 6 == 5 && is_inside ? ' ' : characters[random.below(i % 6 == 2 && is_inside ? 27 : 26)];
  }
  return text;
}

// An untrained transducer emits either no labels or the maximum at every frame. This bisects the blank's bias
// until it emits labels at the rate of real speech.
void pace_transducer(Context& cpu, Model& model, std::span<const float> clip) {
  const Sequence encoded = model.encode(cpu, std::vector<std::vector<float>>{model.front_end()(clip)});
  const Tensor& bias = dynamic_cast<const TransducerHead&>(model.head()).output_bias();
  float& blank = bias.data()[bias.elements() - 1];
  float low = -8;
  float high = 8;
  for (int halving = 0; halving < 14; ++halving) {
    blank = (low + high) / 2;
    const Index written = std::ssize(model.decode_greedily(cpu, encoded)[0].text);
    (written * sample_rate > labels_per_second * std::ssize(clip) ? low : high) = blank;
  }
}

void save_random_model(const std::string& name, const Repetition& repetition, const std::string& path) {
  if (name == "parakeet") {
    save_random_parakeet(path, repetition.miniature);
    return;
  }
  if (name == "whisper") {
    save_random_whisper(path, repetition.miniature);
    return;
  }
  Context cpu(Device::cpu(), {.precision = Precision::f32});
  const Alphabet alphabet(std::u32string(characters.begin(), characters.end()));
  const TextRules text_rules;
  Model model(cpu, {architecture_of(name, repetition), text_rules, alphabet}, 1);
  if (model.architecture().head->family() == "transducer")
    pace_transducer(cpu, model, noise(clip_seconds(repetition)));
  model.save(cpu, path);
}

// Times each training step, and ends the run after the last round, before it would save the model.
class Rounds final : public TrainingObserver {
 public:
  struct Done : std::exception {};

  explicit Rounds(const Repetition& repetition) : repetition_(repetition) {}

  void stepped(const StepReport& report) override {
    repetition_.lap();
    if (report.step > repetition_.rounds) throw Done();
  }

 private:
  const Repetition& repetition_;
};

// Fine-tuning freezes wav2vec2's feature convolutions, and nothing in the other networks.
void train_steps(Context& ctx, const Repetition& repetition, const std::string& name, Index full_batch,
                 Index lora_rank) {
  const TemporaryFolder folder;
  TrainingOptions config{.train = {folder / "train.csv"}, .init = folder / "model.safetensors", .epochs = 1};
  const Index batch_size = repetition.small ? 2 : full_batch;
  config.batch_size = batch_size;
  config.lora = lora_rank;
  config.augment.speeds = {1};
  config.best_by = TrainingOptions::BestBy::last;
  save_random_model(name, repetition, config.init);
  write_wav(folder / "clip.wav", noise(clip_seconds(repetition)));
  // The corpus has two batches more than there are rounds: one to warm up, and one for the last round to
  // prefetch.
  std::string rows = "wav_filename,transcript\n";
  for (Index row = 0; row < batch_size * (repetition.rounds + 2); ++row) {
    const Index seconds = clip_seconds(repetition);
    rows += fmt::format("clip.wav,{}\n", name == "parakeet"
                                             ? random_parakeet_text(seconds, Random(row))
                                             : random_text(labels_per_second * seconds, Random(row)));
  }
  replace_file(config.train[0], rows);

  SingleProcess peers;
  Rounds rounds(repetition);
  try {
    train_replica(ctx, peers, config, folder / "run", rounds, [] { return false; });
  } catch (const Rounds::Done&) {
    return;
  }
}

void repeat(const Repetition& repetition, const std::function<void()>& body) {
  for (int round = 0; round <= repetition.rounds; ++round) {
    body();
    repetition.lap();
  }
}

// The lengths have the range and the means of k2's benchmark: 31 to 680 frames, and 2 to 151 labels.
void transducer_losses(Context& ctx, const Repetition& repetition) {
  constexpr Index width = 512;
  constexpr Index classes = 500;
  selftest::TransducerSize size{.classes = classes};
  for (Index i = 0; i < (repetition.small ? 4 : 30); ++i) {
    const Index rise = i * (i + 58);
    size.lengths.push_back(static_cast<std::int32_t>(31 + (649 * rise / (Index{29} * 87))));
    size.labels.push_back(selftest::random_labels(1, 2 + (149 * rise / (Index{29} * 87)), classes)[0]);
  }
  const selftest::Case loss = selftest::joint_transducer(size, {width});
  const std::vector<Tensor> uploaded = upload_inputs(ctx, loss);
  repeat(repetition, [&] {
    std::vector<Tensor> inputs = uploaded;
    Tape tape(ctx);
    for (Tensor& input : inputs) input.track();
    const Tensor losses = loss.run(ctx, inputs)[0];
    tape.backward(losses);
    losses.to_host(ctx);
  });
}

void decode_clips(Context& ctx, const Repetition& repetition, const std::string& name) {
  const TemporaryFolder folder;
  std::vector<float> clip = noise(clip_seconds(repetition));
  // Steady noise would be skipped, so the clip starts with a burst.
  for (Index i = 0; i < sample_rate / 5; ++i) clip[i] *= 4;
  save_random_model(name, repetition, folder / "model.safetensors");
  // A random Whisper would loop, and be stopped. Its batch holds 40 windows.
  const bool is_whisper = name == "whisper";
  const Recognizer recognizer(ctx, folder / "model.safetensors", {.guards = !is_whisper});
  const int full_batch = is_whisper ? 40 : 50;
  const std::vector clips(repetition.small ? 2 : full_batch, clip);
  repeat(repetition, [&] { recognizer.transcribe_batch(clips); });
}

}  // namespace

std::vector<ModelWorkload> model_workloads() {
  const auto step = [](const char* name, Index batch, Index lora_rank = 0) {
    return [=](Context& ctx, const Repetition& repetition) {
      train_steps(ctx, repetition, name, batch, lora_rank);
    };
  };
  const auto decode = [](const char* name) {
    return [=](Context& ctx, const Repetition& repetition) { decode_clips(ctx, repetition, name); };
  };
  return {{"wav2vec2-step", step("wav2vec2", 16)}, {"conformer-step", step("conformer", 50)},
          {"ds2-step", step("ds2", 50)},           {"rnnt-loss", transducer_losses},
          {"wav2vec2-decode", decode("wav2vec2")}, {"transducer-decode", decode("conformer-rnnt")},
          {"parakeet-step", step("parakeet", 16)}, {"parakeet-decode", decode("parakeet")},
          {"whisper-decode", decode("whisper")},   {"parakeet-lora-step", step("parakeet", 5, 16)}};
}

}  // namespace asr::bench
