#include "asr/train/defaults.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "asr/models/block.h"
#include "plan/transfer.h"

namespace asr {
namespace {

bool uses_adamw(const TrainingOptions& options) {
  return options.optimizer.kind == OptimizerOptions::Kind::adamw;
}

// A new output layer, or a large corpus, needs more change than adapters can hold.
Index default_lora_rank(const RunFacts& facts) {
  constexpr double large_corpus_seconds = 100 * 3600;
  if (!facts.fine_tuning) return 0;
  const bool suits_adapters =
      facts.fine_tuning->lora_learning_rate > 0 && facts.keeps_head && facts.seconds < large_corpus_seconds;
  return suits_adapters || !facts.has_room_to_train_all ? 16 : 0;
}

// Whisper soon overfits a few hours of speech, and forgets. Its decoder, which is its language model, is then
// left as it is, and its adapters are scaled down after training (weight interpolation, or WiSE-FT).
bool stays_near_initial_model(const TrainingOptions& given, const RunFacts& facts) {
  constexpr double small_corpus_seconds = 5 * 3600;
  return lora_rank(given, facts) > 0 && facts.fine_tuning && facts.window_seconds && given.reset.empty() &&
         facts.seconds < small_corpus_seconds;
}

double default_learning_rate(const TrainingOptions& given, const RunFacts& facts) {
  if (lora_rank(given, facts) > 0 && uses_adamw(given)) {
    const double own = facts.fine_tuning ? facts.fine_tuning->lora_learning_rate : 0;
    return own > 0 ? own : 1e-3;
  }
  if (facts.fine_tuning && uses_adamw(given)) return facts.fine_tuning->learning_rate;
  const double from_scratch = uses_adamw(given) ? 2e-3 : 2e-2;
  return given.init.empty() ? from_scratch : from_scratch / 4;
}

Index default_epochs(const TrainingOptions& given, const RunFacts& facts, double steps_per_epoch) {
  if (facts.fine_tuning) {
    // A new output layer needs more steps, since it writes only blanks for its first few hundred.
    const Index steps = facts.keeps_head ? facts.fine_tuning->steps : facts.fine_tuning->new_head_steps;
    // Adapters learn a small corpus by heart within a few epochs.
    const double most = facts.keeps_head && lora_rank(given, facts) > 0 ? 10 : 100;
    return std::llround(std::clamp(std::ceil(static_cast<double>(steps) / steps_per_epoch), 2.0, most));
  }
  // Self-attention has no built-in bias towards nearby frames, so it takes longer to train from scratch.
  const auto has_attention = [](const auto& layer) { return layer->template as<BlockConfig>() != nullptr; };
  if (!given.init.empty()) return 30;
  return std::ranges::any_of(Architecture::find(architecture_name(given)).layers, has_attention) ? 60 : 30;
}

// AdamW forgets an update over 1 / (learning rate * weight decay) steps. That time scale works best when it
// is a fixed number of epochs.
double default_weight_decay(const TrainingOptions& given, double learning_rate, double steps_per_epoch) {
  constexpr double epochs_remembered = 30;
  constexpr double weakest = 0.01;
  constexpr double strongest = 0.3;
  if (!given.init.empty() || !uses_adamw(given)) return weakest;
  const double hundredths = std::round(100 / (learning_rate * steps_per_epoch * epochs_remembered));
  return std::clamp(hundredths / 100, weakest, strongest);
}

// Adds the first `count` layers to the frozen ones, unless the user has opted out. If one of them is
// reinitialised it must learn, so none is added.
std::vector<std::string> frozen_layers(const TrainingOptions& given, Index count) {
  std::vector<std::string> frozen = given.freeze;
  for (Index layer = 0; layer < count; ++layer) {
    if (any_selects(given.reset, fmt::format("layers.{}.weight", layer))) return frozen;
  }
  const std::string first_layers = fmt::format("layers.0-{}", count - 1);
  const auto overrides = [&](const std::string& each) { return each == first_layers || each == no_layers; };
  if (count > 0 && std::ranges::none_of(frozen, overrides)) frozen.insert(frozen.begin(), first_layers);
  return frozen;
}

}  // namespace

std::string architecture_name(const TrainingOptions& options) {
  return options.arch.empty() && options.init.empty() ? "ds2-small" : options.arch;
}

Index lora_rank(const TrainingOptions& given, const RunFacts& facts) {
  return given.lora.value_or(default_lora_rank(facts));
}

TrainingOptions with_defaults(const TrainingOptions& given, const RunFacts& facts) {
  const Index batch_scale = given.batch_per_tower ? facts.replicas : 1;
  const Index batch_size = given.batch_size.value_or(0) * batch_scale;
  const double batch_seconds =
      given.batch_seconds.value_or(facts.fine_tuning ? facts.fine_tuning->batch_seconds : 40);
  // A packed window is about three fifths full.
  const double window = facts.window_seconds.value_or(0);
  const double inputs = window > 0 ? facts.seconds / (0.6 * window) : static_cast<double>(facts.utterances);
  const double padded_seconds = window > 0 ? inputs * window : facts.seconds;
  const double steps_per_epoch =
      batch_size > 0 ? inputs / static_cast<double>(batch_size) : padded_seconds / batch_seconds;
  const double learning_rate = given.lr.value_or(default_learning_rate(given, facts));

  TrainingOptions options = given;
  options.arch = architecture_name(given);
  options.batch_per_tower = false;
  if (batch_size > 0) {
    options.batch_size = batch_size;
  } else {
    options.batch_seconds = batch_seconds;
  }
  if (given.dev_batch_size) options.dev_batch_size = *given.dev_batch_size * batch_scale;
  if (!given.epochs && !given.max_steps) options.epochs = default_epochs(given, facts, steps_per_epoch);
  options.lr = learning_rate;
  const Index rank = lora_rank(given, facts);
  options.lora = rank;
  // The auxiliary loss has a new output layer, whose first gradients would swamp the adapters.
  options.transducer.ctc_weight = given.transducer.ctc_weight.value_or(rank > 0 ? 0 : 0.3);
  options.optimizer.weight_decay =
      given.optimizer.weight_decay.value_or(default_weight_decay(given, learning_rate, steps_per_epoch));
  options.freeze = frozen_layers(given, facts.fine_tuning ? facts.fine_tuning->frozen_layers : 0);
  const bool stays_near = stays_near_initial_model(given, facts);
  if (rank > 0) options.lora_scale = given.lora_scale.value_or(stays_near ? 0.5 : 1);
  if (stays_near && given.freeze.empty()) options.freeze.emplace_back("decoder");
  return options;
}

}  // namespace asr
