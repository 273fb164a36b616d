#include "heads/attention_decoder/language_choice.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "asr/core/check.h"
#include "asr/layers/gather.h"
#include "heads/attention_decoder/hypothesis.h"

namespace asr {

std::vector<StartTokenScores> read_start_scores(Context& ctx, const AttentionDecoderConfig& config,
                                                const Sequence& logits) {
  const Sequence scores = log_softmax(ctx, logits);
  const Index languages = std::ssize(config.languages);
  std::vector<std::int32_t> places;
  for (Index window = 0; window < scores.time(); ++window) {
    for (Index i = 0; i <= languages; ++i) {
      const Index token = i == 0 ? config.control.no_speech : config.control.start + i;
      places.push_back(static_cast<std::int32_t>((window * scores.width()) + token));
    }
  }
  const std::vector<float> wanted =
      gather_rows(ctx, scores.values.reshape({scores.values.elements(), 1}), places).to_host(ctx);
  std::vector<StartTokenScores> all;
  for (auto first = wanted.begin(); first != wanted.end(); first += 1 + languages) {
    require_number(*first);
    StartTokenScores own{std::exp(*first), {first + 1, first + 1 + languages}};
    for (double& each : own.languages) each = std::exp(each);
    const double total = std::reduce(own.languages.begin(), own.languages.end(), 1e-300);
    for (double& each : own.languages) each /= total;
    all.push_back(std::move(own));
  }
  return all;
}

// A recording's windows vote by their seconds of speech, so music and silence have no say. A long window that
// is sure of another language keeps it, since the model would otherwise translate it.
std::vector<std::string> choose_languages(const AttentionDecoderConfig& config, const std::string& given,
                                          const SearchHints& hints,
                                          std::span<const StartTokenScores> scores) {
  std::vector<std::string> chosen(scores.size(), given.empty() ? config.default_language : given);
  if (!given.empty() || !config.default_language.empty() || config.languages.empty()) return chosen;
  const auto likeliest = [](const std::vector<double>& weights) {
    return std::ranges::max_element(weights) - weights.begin();
  };
  const auto speech_seconds = [&](std::size_t i) {
    return scores[i].evidence(hints.utterances[i]).speech_seconds();
  };
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (!hints.utterances[i].earlier_language.empty()) continue;
    std::vector<double>& votes = *hints.utterances[i].language_votes;
    votes.resize(config.languages.size());
    for (std::size_t k = 0; k < votes.size(); ++k) votes[k] += speech_seconds(i) * scores[i].languages[k];
  }
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const std::vector<double>& own = scores[i].languages;
    const bool is_sure = speech_seconds(i) >= 8 && std::ranges::max(own) >= 0.95;
    const SearchHints::Utterance& hint = hints.utterances[i];
    chosen[i] = !is_sure && !hint.earlier_language.empty()
                    ? hint.earlier_language
                    : config.languages[likeliest(is_sure ? own : *hint.language_votes)];
  }
  return chosen;
}

std::optional<std::string> rival_language(const AttentionDecoderConfig& config,
                                          const SearchHints::Utterance& window,
                                          const StartTokenScores& scores, const std::string& chosen) {
  std::vector<double> votes = *window.language_votes;
  if (votes.size() < 2 || !window.is_of_short_recording || scores.evidence(window).speech_seconds() < 0.5)
    return std::nullopt;
  const double total = std::reduce(votes.begin(), votes.end());
  votes[std::ranges::find(config.languages, chosen) - config.languages.begin()] = 0;
  const auto rival = std::ranges::max_element(votes);
  if (*rival < 0.05 * total) return std::nullopt;
  return config.languages[rival - votes.begin()];
}

}  // namespace asr
