#include "asr/data/corpus.h"

#include <xxhash.h>

#include <algorithm>
#include <array>

#include "asr/core/check.h"
#include "asr/data/audio_stream.h"
#include "asr/kernels/parallel.h"

namespace asr {
namespace {

// Decodes a clip, and returns its measurement and whether it is anything but digital silence.
std::pair<Measurement, bool> measure(const Utterance& utterance, int sample_rate, double max_seconds) {
  AudioStream audio(utterance.audio, sample_rate, utterance.excerpt, max_seconds);
  Measurement found{.stored_rate = audio.stored_rate(), .stored_channels = audio.stored_channels()};
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> digest(XXH3_createState(), XXH3_freeState);
  if (digest == nullptr) throw std::bad_alloc();
  XXH3_64bits_reset(digest.get());
  float first = 0;
  bool varies = false;
  for (std::span<const float> block = audio.next(); !block.empty(); block = audio.next()) {
    if (found.samples == 0) first = block[0];
    varies = varies || std::ranges::any_of(block, [&](float sample) { return sample != first; });
    found.samples += std::ssize(block);
    XXH3_64bits_update(digest.get(), block.data(), block.size_bytes());
  }
  found.digest = XXH3_64bits_digest(digest.get());
  return {found, varies};
}

}  // namespace

void keep_if_valid(Manifest& corpus, int threads, FunctionRef<void(Utterance&)> check) {
  std::vector<Utterance>& all = corpus.utterances;
  std::vector<std::string> faults(all.size());
  kernels::parallel_for(threads, std::ssize(all), [&](Index i) {
    try {
      check(all[i]);
    } catch (const Error& error) {
      faults[i] = error.what();
    }
  });

  std::size_t kept = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (faults[i].empty()) {
      if (kept != i) all[kept] = std::move(all[i]);
      ++kept;
    } else {
      corpus.skipped.push_back({all[i].place, std::move(faults[i])});
    }
  }
  all.resize(kept);
  std::ranges::sort(corpus.skipped, {}, &SkippedRow::place);
}

void limit_rows(Manifest& corpus, Index count, bool by_source, bool replace_faulty) {
  if (count == 0) return;
  constexpr Index unranked = std::numeric_limits<Index>::max();
  std::vector<std::pair<Index, Index>> ranked;  // Each pair is a sort key and a row index.
  ranked.reserve(corpus.utterances.size());
  for (const Utterance& row : corpus.utterances) {
    std::error_code missing;
    const auto size = static_cast<Index>(std::filesystem::file_size(row.audio, missing));
    // A sample database is sorted by length, so the offset ranks its rows.
    const Index rank = row.excerpt.stored_at > 0 ? row.excerpt.stored_at : size;
    const Index key = count > 0 ? rank : -rank;
    ranked.emplace_back(missing ? unranked : key, std::ssize(ranked));
  }
  std::ranges::sort(ranked);
  std::map<Index, Index> taken;
  std::vector<Utterance> kept;
  for (const auto& [key, index] : ranked) {
    Utterance& row = corpus.utterances[index];
    if ((key == unranked && !replace_faulty) ||
        ++taken[by_source ? corpus.source_of(row.place) : 0] <= std::abs(count))
      kept.push_back(std::move(row));
  }
  if (replace_faulty && kept.size() < ranked.size()) corpus.skipped.clear();
  std::ranges::sort(kept, {}, &Utterance::place);
  corpus.utterances = std::move(kept);
}

void normalize_transcripts(Manifest& corpus, const TextRules& rules, int threads) {
  keep_if_valid(corpus, threads, [&](Utterance& utterance) {
    require(utterance.text.find("\uFFFD") == std::string::npos,
            "the transcript has U+FFFD, where a change of encoding lost a character; write it again");
    utterance.text = rules.normalize(utterance.text);
    require(!utterance.text.empty(), "the transcript is empty; write what is said, or remove the row");
  });
}

Measurement measure_clip(const Utterance& utterance, int sample_rate) {
  return measure(utterance, sample_rate, std::numeric_limits<double>::infinity()).first;
}

Measurement measure_speech(const Utterance& utterance, int sample_rate, double max_seconds) {
  const auto [found, varies] = measure(utterance, sample_rate, max_seconds);
  require(varies, "{}: the recording is silent; record it again, or remove the row", utterance.audio);
  return found;
}

Index total_samples(const Manifest& corpus) {
  Index total = 0;
  for (const Utterance& utterance : corpus.utterances) total += utterance.measured.samples;
  return total;
}

void count_characters(const Manifest& corpus, CharacterCounts& counts) {
  // Code points below U+1000 (the alphabetic scripts) are counted in an array, which is faster than the map.
  std::array<Index, 0x1000> common{};
  for (const Utterance& utterance : corpus.utterances) {
    for (const char32_t character : decode_utf8(utterance.text))
      ++(character < common.size() ? common[character] : counts[character]);
  }
  for (char32_t character = 0; character < common.size(); ++character) {
    if (common[character] > 0) counts[character] += common[character];
  }
}

Alphabet extend_alphabet(const Alphabet& base, const CharacterCounts& characters) {
  std::u32string symbols(base.symbols().begin(), base.symbols().end());
  for (const auto& [character, count] : characters) {
    if (!base.find(character)) symbols += character;
  }
  return Alphabet(symbols);
}

}  // namespace asr
