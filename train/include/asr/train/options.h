#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "asr/data/options.h"
#include "asr/train/optimizer.h"

namespace asr {

/// The [optimizer] table of a settings file. `OptimizerOptions` describes the fields.
struct OptimizerSettings {
  OptimizerOptions::Kind kind = OptimizerOptions::Kind::adamw;
  std::optional<double> weight_decay;  ///< The default is 0.01 to 0.3, and is higher for a smaller corpus.
  double clip = 5;
  double beta1 = 0.8;
  double beta2 = 0.98;
  double epsilon = 1e-8;
  double momentum = 0.9;
  bool tensorflow_epsilon = false;
};

/// The [transducer] table of a settings file: the training loss of an RNN-T or a TDT.
struct TransducerSettings {
  enum class Loss : std::uint8_t { exact, pruned };

  Loss loss = Loss::exact;
  Index band = 5;        ///< The number of label positions that the pruned loss keeps at each frame.
  double fast_emit = 0;  ///< Weight of FastEmit regularisation, which rewards emitting labels early.
  /// Weight of an auxiliary CTC loss on the encoder's output. The default is 0.3, or 0 with LoRA.
  std::optional<double> ctc_weight;
  double sigma = 0;  ///< A TDT's logit under-normalisation, which favours longer durations.
};

/// The settings of a training run. Each field is the TOML key of the same name in docs/training.md. An empty
/// optional gets a default that depends on the model and the data.
struct TrainingOptions {
  enum class Order : std::uint8_t { shuffled, shortest, longest };
  enum class BestBy : std::uint8_t { wer, loss, last, automatic };
  enum class Decay : std::uint8_t { cosine, linear, none };

  std::vector<std::string> train;  ///< Manifests to train on.
  std::vector<std::string> dev;    ///< Validation manifests. By default, part of `train` is held out.
  std::vector<std::string> test;   ///< Manifests that are checked before training, to be scored after it.
  std::vector<std::string> watch;  ///< Manifests that are scored after each epoch, but choose nothing.
  std::string arch;                ///< A preset or an architecture file, to train from random weights.
  std::string init;                ///< A model to fine-tune, in place of `arch`.
  std::string init_alphabet;       ///< The alphabet file of `init`, if that is a DeepSpeech checkpoint.
  std::string into;                ///< A different architecture to load the weights of `init` into.
  std::string alphabet;            ///< An alphabet file. By default the transcripts give the alphabet.
  std::string piece_model;         ///< A SentencePiece model, in place of an alphabet.

  // The settings in this group may change when a run resumes.
  std::optional<Index> epochs;
  std::optional<Index> max_steps;   ///< Without `epochs`, this also sets the length of the schedule.
  Index patience = 0;               ///< Early stopping: epochs without improvement to allow; 0 disables it.
  Index max_skipped_steps = 10;     ///< The run fails after this many NaN or infinite steps in a row.
  double max_skipped_share = 0.25;  ///< The run fails if a larger fraction of a set's rows is unusable.
  double checkpoint_seconds = 300;  ///< Interval between checkpoints within an epoch.
  std::optional<Index> feature_cache_mib;
  Index micro_batches = 1;              ///< Gradient accumulation: the number of parts in each batch.
  bool recompute = false;               ///< Enables gradient checkpointing.
  std::optional<Index> dev_batch_size;  ///< By default, validation batches are sized like training batches.
  Index keep_checkpoints = 0;           ///< The number of recent checkpoints to keep as numbered files.
  /// Cuts rows that are too long into spans, by alignment with a pretrained `init`, instead of skipping them.
  bool segment = true;
  /// Gives transcripts that lack case or punctuation those of a pretrained `init` that writes them.
  bool restyle = true;

  // The remaining settings must stay the same when a run resumes.
  Index seed = 1;
  std::optional<Index> pieces;         ///< Trains a vocabulary of up to this many word pieces.
  bool bytes = false;                  ///< Uses UTF-8 bytes as the vocabulary.
  std::vector<std::string> freeze;     ///< Layers of `init` that are not trained, such as "layers.0-2".
  std::vector<std::string> reset;      ///< Layers of `init` that are reinitialised, such as "output".
  bool keep_optimizer = false;         ///< Also loads the optimiser's state from `init`.
  bool keep_vocabulary = false;        ///< Skips rows that `init` cannot spell, instead of adding characters.
  Index limit_train = 0;               ///< N keeps the N smallest files, -N the N largest, and 0 all of them.
  Index limit_dev = 0;                 ///< Like `limit_train`, for each validation manifest.
  Order order = Order::shuffled;       ///< The order of an epoch's batches.
  BestBy best_by = BestBy::automatic;  ///< The validation metric that chooses the best epoch.
  double min_gain = 0;              ///< The dev loss must fall by more than this to count as an improvement.
  Index plateau_epochs = 0;         ///< Epochs without improvement that lower the learning rate; 0 for never.
  double plateau_factor = 0.1;      ///< Each plateau multiplies the learning rate by this factor.
  bool batch_per_tower = false;     ///< Multiplies both batch sizes by the number of replicas.
  std::optional<Index> batch_size;  ///< Utterances in a batch, over all replicas.
  std::optional<double> batch_seconds;  ///< Seconds of audio in a batch, in place of `batch_size`.
  double max_seconds = 60;              ///< Longer utterances are skipped.
  Normalize normalize = Normalize::automatic;
  std::optional<double> lr;     ///< Peak learning rate.
  double warmup = 0.15;         ///< The fraction of the run over which the learning rate rises from 0.
  Decay decay = Decay::cosine;  ///< How the learning rate falls to 0 after the warm-up.
  std::optional<Index> lora;    ///< The rank of low-rank adapters, or 0 to train the weights themselves.
  /// The trained adapters are multiplied by this. Under 1, the model stays nearer to `init`, and forgets
  /// less.
  std::optional<double> lora_scale;
  std::string language;  ///< For Whisper, the language of the speech. By default it is detected in each row.
  OptimizerSettings optimizer;
  Augmentation augment;
  TransducerSettings transducer;

  /// Reads a TOML settings file. Paths in it are relative to the file.
  static TrainingOptions read(const std::filesystem::path& path);
  /// Parses TOML text as if it were the contents of the file `origin`.
  static TrainingOptions parse(std::string_view toml, const std::filesystem::path& origin);
  /// Returns TOML that `parse` accepts, with absolute paths.
  std::string to_toml() const;

  /// Validates an augmentation effect such as "reverb[p=0.2]", and appends it to `augment.effects`. A noise
  /// source in it is relative to `folder`.
  void add_effect(std::string_view text, const std::filesystem::path& folder = {});
};

}  // namespace asr
