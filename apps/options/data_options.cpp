#include "options/data_options.h"

#include <fmt/ranges.h>

#include "asr/models/architecture.h"
#include "asr/train/option_rules.h"

namespace asr::app {

void define_normalize(Options& options, std::optional<Normalize>& choice) {
  options.choice("--normalize", {"auto", "standard", "turkish", "off"},
                 "Text normalisation of case, punctuation and Unicode; auto detects Turkish from its letters "
                 "(default: auto)",
                 [&choice](std::size_t index) { choice = static_cast<Normalize>(index); });
}

void DataOptions::define(Options& options) {
  options.text("--config", "TOML", config_,
               "Configuration file with data, model and schedule settings; command-line options override it");

  Options data = options.in_group("Data");
  data.manifests("--train", overrides_.unless_empty(&TrainingOptions::train),
                 "Training set: recordings with their transcripts");
  data.manifests("--dev", overrides_.unless_empty(&TrainingOptions::dev),
                 "Validation (dev) set, used to choose the best model (default: a part of the training set)");
  data.manifests("--test", overrides_.unless_empty(&TrainingOptions::test),
                 "Test set, on which the best model is evaluated after training");
  data.number(
      "--max-seconds", overrides_.value(&TrainingOptions::max_seconds), 0.1, 1e5,
      "Skip clips longer than this many seconds, or cut them if the model is pretrained (default: 60)");
  data.number("--max-skipped-share", overrides_.value(&TrainingOptions::max_skipped_share), 0, 1,
              "Refuse to train if more than this fraction of a set's rows is skipped (default: 0.25)");

  Options model = options.in_group("Model");
  model.text(
      "--arch", "PRESET|TOML", overrides_.unless_empty(&TrainingOptions::arch),
      fmt::format(
          "Architecture to train from scratch: a TOML file, or one of the presets {} (default: ds2-small)",
          fmt::join(Architecture::presets(), ", ")));
  model.text(
      "--init", "MODEL", overrides_.unless_empty(&TrainingOptions::init),
      "Model to fine-tune: an asr or DeepSpeech model, or a Parakeet, Whisper or wav2vec2 model such as "
      "nvidia/parakeet-tdt-0.6b-v3");
  model.text("--init-alphabet", "FILE", overrides_.unless_empty(&TrainingOptions::init_alphabet),
             "Alphabet file with which the DeepSpeech checkpoint given to --init was trained");
  model.text("--into", "PRESET|TOML", overrides_.unless_empty(&TrainingOptions::into),
             "Load the weights of --init into this architecture instead of their own, for example to change "
             "the dropout");

  Options vocabulary = options.in_group("Vocabulary");
  vocabulary.text(
      "--alphabet", "FILE", overrides_.unless_empty(&TrainingOptions::alphabet),
      "File of output characters, one per line (default: the characters in the training transcripts)");
  vocabulary.count("--pieces", overrides_.value(&TrainingOptions::pieces), 1, 100'000,
                   "Output subwords instead of characters: learn up to this many BPE word pieces from the "
                   "training transcripts");
  vocabulary.text("--piece-model", "FILE", overrides_.unless_empty(&TrainingOptions::piece_model),
                  "Output the word pieces of this existing SentencePiece model");
  vocabulary.flag("--bytes", overrides_.unless_empty(&TrainingOptions::bytes),
                  "Output UTF-8 bytes instead of characters");
  define_normalize(vocabulary, overrides_.value(&TrainingOptions::normalize));
}

TrainingOptions DataOptions::settings() const {
  const TrainingOptions given = overrides_.apply({});
  if (!given.arch.empty() && !given.init.empty()) throw UsageError("give --arch or --init, not both");
  if (given.batch_size && given.batch_seconds)
    throw UsageError("give --batch-size or --batch-seconds, not both");
  if (vocabulary_sources(given) > 1)
    throw UsageError("give only one of --alphabet, --pieces and --piece-model, or --bytes");

  TrainingOptions file = config_.empty() ? TrainingOptions() : TrainingOptions::read(config_);
  if (!given.arch.empty()) file.init.clear();
  if (!given.init.empty()) file.arch.clear();
  if (given.batch_size) file.batch_seconds.reset();
  if (given.batch_seconds) file.batch_size.reset();
  if (vocabulary_sources(given) > 0) {
    file.alphabet.clear();
    file.pieces.reset();
    file.piece_model.clear();
    file.bytes = false;
  }
  return overrides_.apply(std::move(file));
}

void DataOptions::add_inputs_to(OutputGuard& guard, const TrainingOptions& settings) const {
  for (const std::vector<std::string>& paths :
       {settings.train,
        settings.dev,
        settings.test,
        settings.watch,
        {config_, settings.arch, settings.init, settings.init_alphabet, settings.into, settings.alphabet,
         settings.piece_model}}) {
    for (const std::string& path : paths) {
      guard.add_input(path);
      // Also protect the path without its :SPLIT or :LANGUAGE suffix.
      guard.add_input(path.substr(0, path.rfind(':')));
    }
  }
}

}  // namespace asr::app
