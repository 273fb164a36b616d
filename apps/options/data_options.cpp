#include "options/data_options.h"

#include <fmt/ranges.h>

#include "asr/models/architecture.h"

namespace asr::app {

void define_normalize(Options& options, std::optional<Normalize>& choice) {
  options.choice("--normalize", {"auto", "standard", "turkish", "off"},
                 "Of case, punctuation and Unicode; auto tells Turkish by its letters (default: auto)",
                 [&choice](std::size_t index) { choice = static_cast<Normalize>(index); });
}

void DataOptions::define(Options& options) {
  options.manifests("--train", train_, "Recordings with their transcripts, to learn from");
  options.manifests("--dev", dev_, "Others, to choose the best model by");
  options.manifests("--test", test_, "Others again, to score the best model on at the end");
  options.text("--arch", "PRESET|TOML", arch_,
               fmt::format("{}, or an architecture file (default: ds2-small)",
                           fmt::join(Architecture::presets(), ", ")));
  options.text("--init", "MODEL", init_,
               "Fine-tune this model: ours, DeepSpeech's, or a wav2vec2 such as facebook/wav2vec2-base-960h");
  options.text("--init-alphabet", "FILE", init_alphabet_,
               "The one that a DeepSpeech checkpoint was trained with");
  options.text("--into", "PRESET|TOML", into_,
               "Load its weights into this architecture, such as one with other dropout");
  options.text("--config", "TOML", config_, "Settings of the data, model and schedule; options override it");
  options.text("--alphabet", "FILE", alphabet_, "One character a line (default: those in --train)");
  options.count("--pieces", pieces_, 1, 100'000,
                "Write up to this many word pieces, found in --train, instead of characters");
  options.text("--piece-model", "FILE", piece_model_, "Or those of this SentencePiece model");
  options.flag("--bytes", bytes_, "Or the bytes of UTF-8");
  define_normalize(options, normalize_);
  options.number("--max-seconds", max_seconds_, 0.1, 1e5, "Skip longer clips (default: 60)");
  options.number("--max-skipped-share", max_skipped_share_, 0, 1,
                 "Refuse to train if more of a set's rows are skipped (default: 0.25)");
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
      guard.add_input(path.substr(0, path.rfind(':')));  // without a split or a language
    }
  }
}

}  // namespace asr::app
