#include "asr/data/corpus.h"

#include <algorithm>
#include <set>

#include "asr/core/check.h"
#include "asr/data/audio.h"
#include "asr/kernels/parallel.h"

namespace asr {

void keep_if_valid(Manifest& corpus, int threads, FunctionRef<void(Utterance&)> check) {
  std::vector<std::string> faults(corpus.utterances.size());
  kernels::parallel_for(threads, std::ssize(faults), [&](Index i) {
    try {
      check(corpus.utterances[i]);
    } catch (const Error& error) {
      faults[i] = error.what();
    }
  });

  std::vector<Utterance> kept;
  const std::size_t earlier = corpus.skipped.size();
  for (std::size_t i = 0; i < faults.size(); ++i) {
    if (faults[i].empty()) {
      kept.push_back(std::move(corpus.utterances[i]));
    } else {
      corpus.skipped.push_back({corpus.utterances[i].line, std::move(faults[i])});
    }
  }
  if (kept.empty()) fail("no row is usable; for example {}", corpus.describe(corpus.skipped.at(earlier)));
  corpus.utterances = std::move(kept);
  std::ranges::sort(corpus.skipped, {}, &SkippedRow::line);
}

void normalize_transcripts(Manifest& corpus, const TextRules& rules, int threads) {
  keep_if_valid(corpus, threads, [&](Utterance& utterance) {
    utterance.text = rules.normalize(utterance.text);
    require(!utterance.text.empty(), "the transcript is empty");
  });
}

Index measure_clip(const Utterance& utterance, int sample_rate, double max_seconds) {
  const std::vector<float> samples = read_audio(utterance.audio, sample_rate, max_seconds);
  require(!is_silent(samples), "{}: the recording is silent", utterance.audio);
  return std::ssize(samples);
}

void check_audio(Manifest& corpus, int sample_rate, double max_seconds, int threads) {
  keep_if_valid(corpus, threads, [&](Utterance& utterance) {
    utterance.samples = measure_clip(utterance, sample_rate, max_seconds);
  });
}

Alphabet extend_alphabet(const Alphabet& base, const Manifest& corpus) {
  std::set<char32_t> added;
  for (const Utterance& utterance : corpus.utterances) {
    for (const char32_t character : decode_utf8(utterance.text)) {
      if (!base.find(character)) added.insert(character);
    }
  }
  std::u32string symbols(base.symbols().begin(), base.symbols().end());
  symbols.append(added.begin(), added.end());
  return Alphabet(symbols);
}

Index total_samples(const Manifest& corpus) {
  Index total = 0;
  for (const Utterance& utterance : corpus.utterances) total += utterance.samples;
  return total;
}

}  // namespace asr
