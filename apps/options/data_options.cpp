#include "options/data_options.h"

#include <fmt/ranges.h>

#include "asr/models/architecture.h"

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
  data.manifests("--train", train_, "Training set: recordings with their transcripts");
  data.manifests("--dev", dev_, "Validation (dev) set, used to choose the best model");
  data.manifests("--test", test_, "Test set, on which the best model is evaluated after training");
  data.number("--max-seconds", max_seconds_, 0.1, 1e5,
              "Skip clips longer than this many seconds (default: 60)");
  data.number("--max-skipped-share", max_skipped_share_, 0, 1,
              "Refuse to train if more than this fraction of a set's rows is skipped (default: 0.25)");

  Options model = options.in_group("Model");
  model.text(
      "--arch", "PRESET|TOML", arch_,
      fmt::format(
          "Architecture to train from scratch: a TOML file, or one of the presets {} (default: ds2-small)",
          fmt::join(Architecture::presets(), ", ")));
  model.text("--init", "MODEL", init_,
             "Pretrained model to fine-tune: an asr model, a DeepSpeech model, or a wav2vec2 model such as "
             "facebook/wav2vec2-base-960h");
  model.text("--init-alphabet", "FILE", init_alphabet_,
             "Alphabet file with which the DeepSpeech checkpoint given to --init was trained");
  model.text("--into", "PRESET|TOML", into_,
             "Load the weights of --init into this architecture instead of their own, for example to change "
             "the dropout");

  Options vocabulary = options.in_group("Vocabulary");
  vocabulary.text(
      "--alphabet", "FILE", alphabet_,
      "File of output characters, one per line (default: the characters in the training transcripts)");
  vocabulary.count("--pieces", pieces_, 1, 100'000,
                   "Output subwords instead of characters: learn up to this many BPE word pieces from the "
                   "training transcripts");
  vocabulary.text("--piece-model", "FILE", piece_model_,
                  "Output the word pieces of this existing SentencePiece model");
  vocabulary.flag("--bytes", bytes_, "Output UTF-8 bytes instead of characters");
  define_normalize(vocabulary, normalize_);
}

TrainingConfig DataOptions::config() const {
  if (!arch_.empty() && !init_.empty()) throw UsageError("give --arch or --init, not both");
  TrainingConfig config = config_.empty() ? TrainingConfig() : TrainingConfig::read(config_);
  if (!train_.empty()) config.train = train_;
  if (!dev_.empty()) config.dev = dev_;
  if (!test_.empty()) config.test = test_;
  if (!alphabet_.empty() || pieces_ || !piece_model_.empty() || bytes_) {
    config.bytes = bytes_;
    config.alphabet = alphabet_;
    config.pieces = pieces_.value_or(0);
    config.piece_model = piece_model_;
  }
  if (config.vocabulary_sources() > 1)
    throw UsageError("give only one of --alphabet, --pieces and --piece-model, or --bytes");
  if (!arch_.empty() || !init_.empty()) {
    config.arch = arch_;
    config.init = init_;
  }
  if (!init_alphabet_.empty()) config.init_alphabet = init_alphabet_;
  if (!into_.empty()) config.into = into_;
  config.normalize = normalize_.value_or(config.normalize);
  config.max_seconds = max_seconds_.value_or(config.max_seconds);
  config.max_skipped_share = max_skipped_share_.value_or(config.max_skipped_share);
  return config;
}

void DataOptions::add_inputs_to(OutputGuard& guard, const TrainingConfig& config) const {
  for (const std::vector<std::string>& paths : {config.train,
                                                config.dev,
                                                config.test,
                                                config.watch,
                                                {config_, config.arch, config.init, config.init_alphabet,
                                                 config.into, config.alphabet, config.piece_model}}) {
    for (const std::string& path : paths) {
      guard.add_input(path);
      // Also protect the path without its :SPLIT or :LANGUAGE suffix.
      guard.add_input(path.substr(0, path.rfind(':')));
    }
  }
}

}  // namespace asr::app
