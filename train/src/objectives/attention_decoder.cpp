#include "objectives/attention_decoder.h"

#include <algorithm>
#include <cmath>

#include "asr/core/check.h"
#include "asr/data/effect.h"
#include "asr/losses/cross_entropy.h"
#include "asr/train/option_rules.h"

namespace asr {
namespace {

// The start, language, task and end tokens take positions too.
constexpr Index control_positions = 4;
constexpr Index timestamps_per_utterance = 2;

Index text_positions(const HeadConfig& head) {
  return dynamic_cast<const AttentionDecoderConfig&>(head).positions - control_positions;
}

}  // namespace

void AttentionDecoderObjective::validate(const HeadConfig& head, const TrainingOptions& options) {
  require(
      options.init.empty() || vocabulary_sources(options) == 0, ErrorKind::unsupported,
      "a {} keeps its vocabulary, which spells any text; leave out alphabet, pieces, piece_model and bytes",
      head.title());
  for (const std::string& effect : options.augment.effects) {
    require(Effect::parse(effect).kind != Effect::Kind::tempo, {ErrorKind::unsupported, "augment"},
            "the tempo effect would move the speech away from a {}'s timestamps; use speeds instead",
            head.title());
  }
}

Index AttentionDecoderObjective::min_frames(const HeadConfig& head, const Labels& labels) {
  const Index most = text_positions(head) - timestamps_per_utterance;
  require(std::ssize(labels) <= most,
          "the transcript has {} tokens, and this model writes at most {} for a clip; split the row",
          labels.size(), most);
  return 1;
}

bool AttentionDecoderObjective::can_follow(const HeadConfig& head, const Dataset& set, const Example& input,
                                           const Example& next) {
  Index tokens = std::ssize(set.labels[next.utterance]) + timestamps_per_utterance;
  for (const Example& part : input.parts())
    tokens += std::ssize(set.labels[part.utterance]) + timestamps_per_utterance;
  return tokens <= text_positions(head) &&
         set.speech[input.utterance].language == set.speech[next.utterance].language;
}

Labels AttentionDecoderObjective::labels_of(const Dataset& set, const Example& example,
                                            std::optional<Random> random) const {
  const AttentionDecoderConfig& config = head_.config();
  Labels labels;
  const auto add = [&](Index token) { labels.push_back(static_cast<std::int32_t>(token)); };
  if (!config.languages.empty()) {
    const auto language = std::ranges::find(config.languages, set.speech[example.utterance].language);
    add(config.control.start + 1 +
        (language == config.languages.end() ? 0 : language - config.languages.begin()));
    add(config.always_translates ? config.control.translate : config.control.transcribe);
  }
  // The timestamp tokens follow the no-timestamps token, one for each frame.
  const Index first_time = config.control.no_timestamps + 1;
  const auto token_at = [&](double seconds) {
    return first_time + std::llround(seconds / model_.output_frame_seconds());
  };
  const double rate = model_.sample_rate();
  const bool has_times = random && token_at(static_cast<double>(example.samples) / rate) < head_.outputs() &&
                         random->below(2) == 0;
  if (!has_times) add(config.control.no_timestamps);
  for (double offset = 0; const Example& part : example.parts()) {
    const SpeechFacts& speech = set.speech[part.utterance];
    const double seconds = static_cast<double>(part.samples) / rate;
    // Whisper's decoders allow no first timestamp above a second.
    const double start = std::min(speech.start / part.speed, offset == 0 ? std::min(seconds, 1.0) : seconds);
    if (has_times) add(token_at(offset + start));
    labels.insert(labels.end(), set.labels[part.utterance].begin(), set.labels[part.utterance].end());
    if (has_times)
      add(token_at(offset + (speech.end > 0 ? std::min(speech.end / part.speed, seconds) : seconds)));
    offset += seconds;
  }
  add(head_.end_of_text());
  return labels;
}

// The task and the no-timestamps token are the caller's choice in decoding, so they have no loss. Nor has the
// language: a corpus in one language would teach the model to detect that in any speech.
Tensor AttentionDecoderObjective::validation_losses(Context& ctx, const Sequence& encoded,
                                                    std::span<const Labels> labels) const {
  const ControlTokens& control = head_.config().control;
  std::vector<Labels> inputs;
  std::vector<Labels> targets(labels.begin(), labels.end());
  for (Labels& own : targets) {
    inputs.push_back({static_cast<std::int32_t>(control.start)});
    inputs.back().insert(inputs.back().end(), own.begin(), own.end() - 1);
    std::ranges::replace_if(
        own, [&](Index token) { return token > head_.end_of_text() && token <= control.no_timestamps; }, -1);
  }
  return cross_entropy_loss(ctx, head_.forward(ctx, encoded, inputs), targets);
}

}  // namespace asr
