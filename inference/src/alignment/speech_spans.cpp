#include "asr/inference/speech_spans.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "alignment/forced_alignment.h"
#include "asr/core/units.h"
#include "asr/core/words.h"
#include "asr/data/text.h"
#include "asr/inference/escaping.h"
#include "asr/inference/manifest_audio.h"
#include "asr/inference/recognizer_access.h"
#include "asr/inference/restyling.h"

namespace asr {
namespace {

constexpr double pause_between_phrases = 0.2;
constexpr double pause_between_sentences = 0.6;
constexpr double longest_pause_in_span = 1;
constexpr double longest_margin = 0.6;

// The speech between two pauses.
struct SpokenPhrase {
  double start;
  double end;
  std::span<const Word> text;
  std::span<const Word> heard;
  bool is_kept = false;
};

bool was_said(const Word& word) { return word.match != Word::Match::unspoken; }

// Chinese and Japanese "words" are whole sentences, so they are split into their characters.
std::vector<Word> with_characters_apart(std::span<const Word> words) {
  std::vector<Word> all;
  for (const Word& word : words) {
    const std::vector<std::string_view> characters = characters_of(word.text);
    if (word.character_times.size() != characters.size()) {
      all.push_back(word);
      continue;
    }
    for (std::size_t i = 0; i < characters.size(); ++i) {
      const auto [start, end] = word.character_times[i];
      if (i > 0 && start == word.character_times[i - 1].start) {
        all.back().text += characters[i];
      } else {
        all.push_back(
            {std::string(characters[i]), word.start + start, word.start + end, word.confidence, word.match});
      }
    }
  }
  return all;
}

std::string joined_text(std::span<const Word> words) {
  std::string text;
  bool is_after_unspaced = false;
  for (const Word& word : words) {
    const bool has_unspaced = std::ranges::any_of(decode_utf8(word.text), is_unspaced);
    text.append(text.empty() || (is_after_unspaced && has_unspaced) ? "" : " ").append(word.text);
    is_after_unspaced = has_unspaced;
  }
  return text;
}

// A Chinese or Japanese "word" that has a figure in it gets no times for its characters, so it is kept short.
std::string with_clauses_apart(std::string_view text) {
  std::u32string apart;
  for (const char32_t character : decode_utf8(text)) {
    apart += character;
    if (std::u32string_view(U"。！？，、；").find(character) != std::u32string_view::npos) apart += U' ';
  }
  return encode_utf8(apart);
}

// Takes the words from the front of `rest` that start before `time`.
std::span<const Word> take_until(std::span<const Word>& rest, double time) {
  const auto end = std::ranges::find_if(rest, [&](const Word& word) { return word.start >= time; });
  const std::span<const Word> taken(rest.begin(), end);
  rest = rest.subspan(taken.size());
  return taken;
}

// Speech that runs on for `max_seconds` is cut after any word.
std::vector<SpokenPhrase> find_phrases(std::span<const Word> text, std::span<const Word> heard,
                                       double max_seconds) {
  std::vector<std::pair<double, double>> times;
  for (const std::span<const Word> words : {text, heard}) {
    for (const Word& word : words) {
      if (was_said(word)) times.emplace_back(word.start, word.end);
    }
  }
  std::ranges::sort(times);
  std::vector<SpokenPhrase> phrases;
  for (const auto& [start, end] : times) {
    const bool is_long = !phrases.empty() && end - phrases.back().start > 0.7 * max_seconds;
    if (phrases.empty() || start >= phrases.back().end + (is_long ? -1e-3 : pause_between_phrases))
      phrases.push_back({start, end});
    phrases.back().end = std::max(phrases.back().end, end);
  }
  for (std::size_t i = 0; i < phrases.size(); ++i) {
    const double next = i + 1 < phrases.size() ? phrases[i + 1].start : HUGE_VAL;
    phrases[i].text = take_until(text, next);
    phrases[i].heard = take_until(heard, next);
  }
  return phrases;
}

bool has_figures(std::span<const Word> words) {
  return std::ranges::any_of(
      words, [](const Word& word) { return word.text.find_first_of("0123456789") != std::string::npos; });
}

bool is_short(const SpokenPhrase& phrase) { return phrase.text.size() <= 2 && phrase.heard.size() <= 3; }

bool ends_sentence(const SpokenPhrase& phrase) {
  return !phrase.text.empty() &&
         std::string_view(".?!").find(phrase.text.back().text.back()) != std::string_view::npos;
}

bool share_a_sentence(const SpokenPhrase& first, const SpokenPhrase& second) {
  return !ends_sentence(first) && second.start - first.end < pause_between_sentences;
}

// The longest run of words that one side has and the other lacks.
Index longest_gap(const SpokenPhrase& phrase) {
  Index longest = 0;
  const auto scan = [&](std::span<const Word> words, const auto& is_lacking) {
    for (Index run = 0; const Word& word : words) {
      run = is_lacking(word) ? run + 1 : 0;
      longest = std::max(longest, run);
    }
  };
  scan(phrase.text, [](const Word& word) { return !was_said(word); });
  scan(phrase.heard, [&](const Word& word) {
    return std::ranges::none_of(phrase.text, [&](const Word& own) {
      return was_said(own) && own.start < word.end && word.start < own.end;
    });
  });
  // The aligner may stretch a word that nobody says over several that are said. A number really is several.
  for (const Word& own : phrase.text) {
    if (has_figures({&own, 1})) continue;
    const Index covered = std::ranges::count_if(phrase.heard, [&](const Word& word) {
      return std::midpoint(word.start, word.end) > own.start && std::midpoint(word.start, word.end) < own.end;
    });
    longest = std::max(longest, covered - 1);
  }
  return longest;
}

// Where only one side writes a number in figures, its letters cannot be compared.
bool agrees(const SpokenPhrase& phrase) {
  if (phrase.text.empty() || phrase.heard.empty() || longest_gap(phrase) >= 3) return false;
  if (has_figures(phrase.text) != has_figures(phrase.heard) && phrase.text.size() <= 6 &&
      phrase.heard.size() <= 6)
    return std::ranges::all_of(phrase.text, was_said);
  return letter_mismatch(joined_text(phrase.text), joined_text(phrase.heard)) <= 0.5;
}

// A word or two that differ inside a sentence that agrees are the model's mistakes, which it most needs to
// train on. A word or two that agree amid differences are chance.
void judge(std::span<SpokenPhrase> phrases, double max_seconds) {
  std::vector<bool> agreed;
  for (const SpokenPhrase& phrase : phrases) agreed.push_back(agrees(phrase));
  for (std::size_t i = 0; i < phrases.size(); ++i) {
    SpokenPhrase& phrase = phrases[i];
    const bool is_inner = is_short(phrase) && i > 0 && i + 1 < phrases.size();
    const bool is_chance = is_inner && !agreed[i - 1] && !agreed[i + 1];
    const bool is_slip =
        is_inner && agreed[i - 1] && agreed[i + 1] && !phrase.heard.empty() &&
        std::ranges::any_of(phrase.text, was_said) &&
        (share_a_sentence(phrases[i - 1], phrase) || share_a_sentence(phrase, phrases[i + 1]));
    phrase.is_kept = (agreed[i] ? !is_chance : is_slip) && phrase.end - phrase.start <= max_seconds;
  }
}

// The same goes for three words in a row. Words that stand alone may be a wrong sentence, so they get no such
// benefit. A null neighbour is an end of the recording.
bool is_misheard(const SpokenPhrase& run, const SpokenPhrase* before, const SpokenPhrase* after) {
  if (run.text.size() > 3 || run.heard.size() > run.text.size() + 1 || run.heard.empty() ||
      !std::ranges::all_of(run.text, was_said))
    return false;
  if ((before != nullptr && !before->is_kept) || (after != nullptr && !after->is_kept)) return false;
  return (before != nullptr && share_a_sentence(*before, run)) ||
         (after != nullptr && share_a_sentence(run, *after));
}

// Slow speech has a phrase for each word, and a few of those may be misheard in a row. Each run of rejected
// phrases is judged again as a whole. Unrelated sentences differ by about 0.8.
void reconsider(std::span<SpokenPhrase> phrases, double max_seconds) {
  const auto is_close = [&](std::size_t at) {
    return at > 0 && at < phrases.size() && phrases[at].start - phrases[at - 1].end <= longest_pause_in_span;
  };
  for (std::size_t first = 0, end = 1; first < phrases.size(); first = end++) {
    while (!phrases[first].is_kept && is_close(end) && !phrases[end].is_kept) ++end;
    const SpokenPhrase& last = phrases[end - 1];
    const SpokenPhrase run{phrases[first].start,
                           last.end,
                           {phrases[first].text.data(), last.text.data() + last.text.size()},
                           {phrases[first].heard.data(), last.heard.data() + last.heard.size()}};
    if (phrases[first].is_kept || phrases[first].text.empty() || run.end - run.start > max_seconds ||
        longest_gap(run) >= 3)
      continue;
    const bool is_slip = is_misheard(run, first > 0 ? &phrases[first - 1] : nullptr,
                                     end < phrases.size() ? &phrases[end] : nullptr);
    if (!is_slip && letter_mismatch(joined_text(run.text), joined_text(run.heard)) > 0.65) continue;
    for (SpokenPhrase& phrase : phrases.subspan(first, end - first)) phrase.is_kept = true;
  }
}

// The aligner stretches a wrong sentence over whatever speech is there, and a word or two at its ends may
// agree by chance. So those are kept only as part of a kept sentence.
void drop_fragments(std::span<SpokenPhrase> phrases) {
  std::vector<SpokenPhrase*> fragments;
  for (std::size_t i = 0; i < phrases.size(); ++i) {
    const bool is_first = i == 0;
    const bool is_last = i + 1 == phrases.size();
    const bool borders_mismatch =
        (!is_first && !phrases[i - 1].is_kept) || (!is_last && !phrases[i + 1].is_kept);
    const bool is_supported =
        (!is_first && phrases[i - 1].is_kept && share_a_sentence(phrases[i - 1], phrases[i])) ||
        (!is_last && phrases[i + 1].is_kept && share_a_sentence(phrases[i], phrases[i + 1]));
    if (is_short(phrases[i]) && borders_mismatch && !is_supported) fragments.push_back(&phrases[i]);
  }
  for (SpokenPhrase* fragment : fragments) fragment->is_kept = false;
}

class SpanCutter {
 public:
  SpanCutter(std::span<const SpokenPhrase> phrases, double seconds, double max_seconds)
      : phrases_(phrases), seconds_(seconds), max_seconds_(max_seconds) {}

  // Cuts phrases [first, end) at their longest pause until each part fits.
  void cut(std::size_t first, std::size_t end, std::vector<SpeechSpan>& spans) const {
    for (std::vector<std::pair<std::size_t, std::size_t>> parts{{first, end}}; !parts.empty();) {
      const auto [from, to] = parts.back();
      parts.pop_back();
      if (to - from == 1 ||
          phrases_[to - 1].end - phrases_[from].start + (2 * longest_margin) <= max_seconds_) {
        spans.push_back(span_of(from, to));
        continue;
      }
      std::size_t best = from + 1;
      for (std::size_t i = best; i < to; ++i) best = merit(i, from, to) > merit(best, from, to) ? i : best;
      parts.insert(parts.end(), {{best, to}, {from, best}});
    }
  }

 private:
  // A cut before phrase `at` is better at a long pause, after a sentence, and near the middle.
  double merit(std::size_t at, std::size_t from, std::size_t to) const {
    const SpokenPhrase& before = phrases_[at - 1];
    const double share = (before.end - phrases_[from].start) / (phrases_[to - 1].end - phrases_[from].start);
    return phrases_[at].start - before.end + (ends_sentence(before) ? 0.5 : 0) - std::abs(share - 0.5);
  }

  SpeechSpan span_of(std::size_t from, std::size_t to) const {
    const SpokenPhrase& first = phrases_[from];
    const SpokenPhrase& last = phrases_[to - 1];
    const double margin = std::min(longest_margin, (max_seconds_ - (last.end - first.start)) / 2);
    const double earliest = from == 0 ? 0 : std::midpoint(phrases_[from - 1].end, first.start);
    const double latest = to == phrases_.size() ? seconds_ : std::midpoint(last.end, phrases_[to].start);
    const std::span<const Word> heard(first.heard.data(), last.heard.data() + last.heard.size());
    // Unspoken words beside a mismatch belong to the text that was left out.
    std::span<const Word> text(first.text.data(), last.text.data() + last.text.size());
    while (to < phrases_.size() && !phrases_[to].is_kept && !text.empty() && !was_said(text.back()))
      text = text.first(text.size() - 1);
    double confidence = 0;
    for (const Word& word : heard) confidence += word.confidence / static_cast<double>(heard.size());
    return {std::ceil(100 * std::max(earliest, first.start - margin)) / 100,
            std::floor(100 * std::min(latest, last.end + margin)) / 100, joined_text(text), confidence};
  }

  std::span<const SpokenPhrase> phrases_;
  double seconds_;
  double max_seconds_;
};

}  // namespace

void Segmentation::add_counts(const Segmentation& other) {
  words += other.words;
  kept_words += other.kept_words;
  speech_seconds += other.speech_seconds;
  kept_speech_seconds += other.kept_speech_seconds;
}

std::string Segmentation::describe_losses() const {
  return fmt::format("left out where text and speech differ: {} of {} words, and {} of {} of speech",
                     words - kept_words, words, format_duration(speech_seconds - kept_speech_seconds),
                     format_duration(speech_seconds));
}

Segmentation cut_into_spans(std::span<const Word> text, std::span<const Word> heard, double seconds,
                            double max_seconds) {
  const std::vector<Word> written = with_characters_apart(text);
  const std::vector<Word> said = with_characters_apart(heard);
  std::vector<SpokenPhrase> phrases = find_phrases(written, said, max_seconds);
  judge(phrases, max_seconds);
  reconsider(phrases, max_seconds);
  drop_fragments(phrases);
  Segmentation result{.words = std::ssize(written)};
  const SpanCutter cutter(phrases, seconds, max_seconds);
  for (std::size_t i = 0, first = 0; i < phrases.size(); ++i) {
    const SpokenPhrase& phrase = phrases[i];
    result.speech_seconds += phrase.end - phrase.start;
    if (!phrase.is_kept) {
      first = i + 1;
      continue;
    }
    result.kept_words += std::ssize(phrase.text);
    result.kept_speech_seconds += phrase.end - phrase.start;
    if (i + 1 == phrases.size() || !phrases[i + 1].is_kept ||
        phrases[i + 1].start - phrase.end > longest_pause_in_span)
      cutter.cut(std::exchange(first, i + 1), i + 1, result.spans);
  }
  std::erase_if(result.spans,
                [](const SpeechSpan& span) { return span.end <= span.start || span.text.empty(); });
  return result;
}

Segmentation segment_row(const Recognizer& recognizer, const Utterance& row, double max_seconds,
                         const std::function<void(double)>& on_progress) {
  const AudioInput audio = audio_of(row);
  if (row.text.empty()) {
    Recognition draft;
    recognizer.transcribe_each({&audio, 1}, [&](std::size_t, Recognition only) { draft = std::move(only); },
                               {.on_progress = on_progress});
    if (draft.error) std::rethrow_exception(draft.error);
    return cut_into_spans(draft.transcript.words, draft.transcript.words, draft.seconds, max_seconds);
  }
  std::vector<Word> heard;
  const Recognition aligned =
      align_recording(*RecognizerAccess::state(recognizer).loaded, audio, with_clauses_apart(row.text),
                      {.on_progress = on_progress}, &heard);
  return cut_into_spans(aligned.transcript.words, heard, aligned.seconds, max_seconds);
}

Utterance row_of_span(const Utterance& row, const SpeechSpan& span) {
  Utterance part{.audio = row.audio,
                 .text = span.text,
                 .place = row.place,
                 .excerpt = row.excerpt,
                 .speaker = row.speaker};
  part.excerpt.start = row.excerpt.start + span.start;
  part.excerpt.end = row.excerpt.start + span.end;
  part.excerpt.listed_seconds = Excerpt().listed_seconds;
  return part;
}

std::string to_manifest_line(const Utterance& row, const std::filesystem::path& folder,
                             std::optional<double> confidence) {
  const std::filesystem::path audio = std::filesystem::weakly_canonical(std::filesystem::absolute(row.audio));
  const std::filesystem::path relative =
      audio.lexically_relative(std::filesystem::weakly_canonical(std::filesystem::absolute(folder / ".")));
  const auto rounded = [](double value) { return std::round(1e6 * value) / 1e6; };
  nlohmann::ordered_json line{{"text", row.text},
                              {"audio_filepath", (*relative.begin() == ".." ? audio : relative).string()}};
  if (row.excerpt.is_span()) line["offset"] = rounded(row.excerpt.start);
  if (std::isfinite(row.excerpt.end)) line["duration"] = rounded(row.excerpt.end - row.excerpt.start);
  if (std::isfinite(row.excerpt.listed_seconds) && !row.excerpt.is_span())
    line["duration"] = row.excerpt.listed_seconds;
  if (row.excerpt.channel > 0) line["channel"] = row.excerpt.channel;
  if (!row.speaker.empty()) line["speaker"] = row.speaker;
  if (confidence) line["confidence"] = std::round(1000 * *confidence) / 1000;
  return json_text(line) + "\n";
}

}  // namespace asr
