// Decodes a batch of windows: chooses each one's language, searches for its text, tries again where that
// is doubtful or loops, drops text that was invented over no speech, and times the tokens.

#include <algorithm>
#include <utility>

#include "asr/core/check.h"
#include "heads/attention_decoder/language_choice.h"
#include "heads/attention_decoder/token_times.h"

namespace asr {
namespace {

struct Attempt {
  float temperature = 0;
  int beam = 1;
  bool has_start_token = false;  // True if the decoder has just been given that, for every window.
};

struct Verdict {
  bool is_kept;
  bool needs_retry;
};

class WindowBatch {
 public:
  WindowBatch(Context& ctx, const AttentionDecoderHead& head, const Sequence& encoded,
              const SearchOptions& options, const WordScorer& words, const SearchHints& hints)
      : config_(head.config()),
        options_(options),
        words_(words),
        hints_(hints),
        decoder_(ctx, head, encoded,
                 std::max<Index>(encoded.batch() * std::max(options.beam, 1), hints.retry_beam)),
        chooser_(ctx, head),
        search_{ctx, head, decoder_, chooser_},
        confidences_(encoded.batch()),
        results_(encoded.batch()) {}

  std::vector<std::vector<ScoredPath>> decode() && {
    std::vector<std::int32_t> windows(results_.size());
    std::iota(windows.begin(), windows.end(), 0);
    decoder_.start(windows);
    start_scores_ = read_start_scores(search_.ctx, config_,
                                      search_.head.logits(search_.ctx, feed(config_.control.start)));
    languages_ = choose_languages(config_, options_.language, hints_, start_scores_);
    windows = attempt(windows, {.beam = options_.beam, .has_start_token = true});
    if (options_.guards) try_rival_languages(windows);
    if (hints_.retry_beam > 1) try_beam_search(windows);
    for (const float temperature : {0.2F, 0.4F, 0.6F, 0.8F, 1.0F}) {
      if (!windows.empty()) windows = attempt(windows, {.temperature = temperature});
    }
    return std::move(results_);
  }

 private:
  Sequence feed(Index token) {
    return decoder_.step(search_.upload(std::vector(decoder_.rows(), static_cast<std::int32_t>(token))));
  }

  // Decodes `windows` again, and keeps a new text only if it is surer by `least_gain`. Returns
  // the windows whose old text stays. `looping` lists those that need another attempt, and is kept up to
  // date.
  std::vector<std::int32_t> keep_surer(const std::vector<std::int32_t>& windows, int beam, double least_gain,
                                       std::vector<std::int32_t>& looping) {
    if (windows.empty()) return {};
    const std::vector<double> old_confidences = confidences_;
    std::vector<std::vector<ScoredPath>> old_results = results_;
    const std::vector<std::int32_t> looping_again = attempt(windows, {.beam = beam});
    std::vector<std::int32_t> unchanged;
    for (const std::int32_t window : windows) {
      const bool is_usable =
          !results_[window][0].path.empty() && std::ranges::count(looping_again, window) == 0;
      if (is_usable && confidences_[window] > old_confidences[window] + least_gain) {
        std::erase(looping, window);
        continue;
      }
      confidences_[window] = old_confidences[window];
      results_[window] = std::move(old_results[window]);
      unchanged.push_back(window);
    }
    return unchanged;
  }

  // The model often takes an accent for the language that it comes from, but is then far surer of its text in
  // the right one.
  void try_rival_languages(std::vector<std::int32_t>& looping) {
    constexpr double sure = -0.7;
    constexpr double least_gain = 0.2;
    const std::vector<std::string> old_languages = languages_;
    std::vector<std::int32_t> doubtful;
    for (std::int32_t window = 0; window < std::ssize(results_); ++window) {
      const std::optional<std::string> rival =
          rival_language(config_, hints_.utterances[window], start_scores_[window], languages_[window]);
      if (!rival || confidences_[window] > sure) continue;
      languages_[window] = *rival;
      doubtful.push_back(window);
    }
    for (const std::int32_t window : keep_surer(doubtful, options_.beam, least_gain, looping))
      languages_[window] = old_languages[window];
  }

  // On the dev sets, beam search gained nothing where the greedy text was surer than this. The windows go a
  // few at a time, so that their beams fit the rows that the greedy search had.
  void try_beam_search(std::vector<std::int32_t>& looping) {
    constexpr double sure = -0.3;
    const Index most = std::max<Index>(std::ssize(results_) / hints_.retry_beam, 1);
    std::vector<std::int32_t> group;
    for (std::int32_t window = 0; window < std::ssize(results_); ++window) {
      if (confidences_[window] < sure && !results_[window][0].path.empty()) group.push_back(window);
      if (std::ssize(group) == most || window + 1 == std::ssize(results_))
        keep_surer(std::exchange(group, {}), hints_.retry_beam, 0, looping);
    }
  }

  // Feeds all of the prefix but its last token, and returns the start token's position.
  Index feed_prefix(const std::vector<std::int32_t>& windows, bool has_start_token) {
    if (!has_start_token || !hints_.prompt.empty()) {
      decoder_.start(windows);
      if (!hints_.prompt.empty()) feed(config_.control.previous);
      for (const std::int32_t token : hints_.prompt) feed(token);
      feed(config_.control.start);
    }
    const Index start_position = decoder_.position() - 1;
    if (config_.languages.empty()) return start_position;
    std::vector<std::int32_t> tokens;
    for (const std::int32_t window : windows) {
      const Index index =
          std::ranges::find(config_.languages, languages_[window]) - config_.languages.begin();
      tokens.push_back(static_cast<std::int32_t>(config_.control.start + 1 + index));
    }
    decoder_.step(search_.upload(tokens));
    feed(options_.translate || config_.always_translates ? config_.control.translate
                                                         : config_.control.transcribe);
    return start_position;
  }

  // A sampled text replaces the first only if it passes the guards.
  Verdict judge(const TextQuality& quality, const SpeechEvidence& evidence, bool looped,
                const Attempt& how) const {
    const bool is_invented = options_.guards && quality.is_invented(evidence);
    if (how.temperature > 0) {
      const bool has_failed = is_invented || quality.is_repetitive || quality.is_doubtful();
      return {.is_kept = !has_failed, .needs_retry = has_failed};
    }
    // A beam ranks by the mean score, which a repeat raises.
    const bool may_be_loop =
        options_.guards && (how.beam > options_.beam ? quality.is_repetitive : quality.may_be_loop());
    // An invented loop gets no more attempts unless its chunk is short and may well be speech.
    const bool is_hopeless =
        is_invented && (evidence.lacks_voice() || evidence.no_speech > 0.2 || evidence.seconds > 10);
    return {.is_kept = !is_invented, .needs_retry = (looped || may_be_loop) && !is_hopeless};
  }

  // Returns the windows that need another attempt.
  std::vector<std::int32_t> attempt(const std::vector<std::int32_t>& windows, const Attempt& how) {
    const bool is_first = how.temperature == 0;
    SearchOptions options = options_;
    options.beam = how.beam;
    const Index start_position = feed_prefix(windows, how.has_start_token);
    const Index text_position = decoder_.position() + 1;
    search_.seconds.assign(windows.size(), std::nullopt);
    for (std::size_t i = 0; options_.guards && i < windows.size(); ++i)
      search_.seconds[i] = hints_.utterances[windows[i]].seconds;
    WindowHypotheses found = is_first && !is_greedy(options, words_)
                                 ? search_token_beams(search_, options, words_)
                                 : sample_tokens(search_, how.temperature);
    std::vector<std::int32_t> again;
    std::vector<HypothesisToTime> kept;
    for (std::size_t i = 0; i < windows.size(); ++i) {
      const std::int32_t window = windows[i];
      const DecoderHypothesis& best = found[i].at(0);
      const TextQuality quality(best.tokens, best.log_probabilities, best.looped);
      const Verdict verdict =
          judge(quality, start_scores_[window].evidence(hints_.utterances[window]), best.looped, how);
      if (verdict.needs_retry) again.push_back(window);
      if (is_first) {
        confidences_[window] = quality.confidence;
        results_[window].assign(1, {});
      }
      if (!verdict.is_kept) continue;
      results_[window].clear();
      for (const DecoderHypothesis& each :
           std::span(found[i]).first(options_.n_best > 1 ? found[i].size() : 1))
        kept.push_back({&each, window, hints_.utterances[window].frames});
    }
    std::vector<Path> paths = time_tokens(search_, kept, start_position, text_position);
    for (std::size_t i = 0; i < kept.size(); ++i)
      results_[kept[i].window].push_back({std::move(paths[i]), kept[i].hypothesis->score,
                                          languages_[kept[i].window], kept[i].hypothesis->is_truncated});
    return again;
  }

  const AttentionDecoderConfig& config_;
  const SearchOptions& options_;
  const WordScorer& words_;
  const SearchHints& hints_;
  CachedDecoder decoder_;
  TokenChooser chooser_;
  TokenSearch search_;
  // These have an entry for each window.
  std::vector<StartTokenScores> start_scores_;
  std::vector<std::string> languages_;
  std::vector<double> confidences_;  // of the text at a temperature of 0
  std::vector<std::vector<ScoredPath>> results_;
};

class WindowSearch final : public Search {
 public:
  WindowSearch(const AttentionDecoderHead& head, const SearchOptions& options, const WordScorer& words)
      : head_(head), options_(options), words_(words) {}

  void set_hints(const SearchHints& hints) override { hints_ = hints; }

  void advance(Context& ctx, const Sequence& encoded, bool is_last) override {
    require(is_last && std::ssize(hints_.utterances) == encoded.batch(), ErrorKind::unsupported,
            "an attention decoder takes whole utterances, each with its hints");
    for (Index row = 0; row < encoded.batch(); ++row) {
      Index& frames = hints_.utterances[row].frames;
      frames = std::clamp<Index>(frames, 1, std::max<Index>(encoded.lengths.host()[row], 1));
    }
    results_ = WindowBatch(ctx, head_, encoded, options_, words_, hints_).decode();
  }

  std::vector<std::vector<ScoredPath>> results() override { return results_; }

 private:
  const AttentionDecoderHead& head_;
  const SearchOptions& options_;
  const WordScorer& words_;
  SearchHints hints_;
  std::vector<std::vector<ScoredPath>> results_;
};

}  // namespace

std::unique_ptr<Search> AttentionDecoderHead::new_search(const SearchOptions& options,
                                                         const WordScorer& words) const {
  return std::make_unique<WindowSearch>(*this, options, words);
}

}  // namespace asr
