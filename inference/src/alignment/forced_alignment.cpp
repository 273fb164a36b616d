#include "alignment/forced_alignment.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "alignment/alignment_text.h"
#include "alignment/letter_path.h"
#include "asr/core/check.h"
#include "asr/data/text.h"
#include "asr/inference/writing_style.h"
#include "pipeline/pipeline.h"

namespace asr {
namespace {

using Match = Word::Match;

// What the model made of the recording.
struct Heard {
  PrunedScores scores;
  Path greedy;                         // its times are steps of `scores`
  std::vector<std::string> spellings;  // of the symbols in `greedy`
};

// Turns the aligner's paths into timestamps, and estimates times for the word parts that it skipped.
class PartTimer {
 public:
  PartTimer(const Model& model, const Heard& heard, double seconds)
      : model_(model),
        scores_(heard.scores),
        greedy_(heard.greedy),
        spellings_(heard.spellings),
        seconds_(seconds) {}

  // Returns one `Word` for each part, with times but no text.
  std::vector<Word> time(std::span<const Path> paths, std::span<const double> letters) const {
    std::vector<Word> parts(paths.size());
    for (std::size_t i = 0; i < paths.size(); ++i) {
      if (!paths[i].empty()) parts[i] = matched(paths[i]);
    }
    // A transducer's word may start on the frame on which the one before it ends.
    for (std::size_t i = 1; i < paths.size(); ++i) {
      if (!paths[i - 1].empty() && parts[i].start > parts[i - 1].start)
        parts[i - 1].end = std::min(parts[i - 1].end, parts[i].start);
    }
    for (std::size_t first = 0, end = 0; first < paths.size(); first = end + 1) {
      for (end = first; end < paths.size() && paths[end].empty();) ++end;
      if (end == first) continue;
      const bool opens = first == 0;
      const bool closes = end == paths.size();
      const Gap gap{opens ? 0 : parts[first - 1].end, closes ? seconds_ : parts[end].start, opens && !closes,
                    heard_between(opens ? 0 : paths[first - 1].back().end,
                                  closes ? std::ssize(scores_.steps()) : paths[end].front().first)};
      place_skipped(std::span(parts).subspan(first, end - first), letters.subspan(first, end - first), gap);
    }
    return parts;
  }

  // Returns the greedily decoded words that overlap no word of the text.
  std::vector<Word> untranscribed(std::span<const Word> words) const {
    std::vector<Word> heard = heard_between(0, std::ssize(scores_.steps()));
    std::erase_if(heard, [&](const Word& own) {
      while (!words.empty() && (words[0].match == Match::unspoken || words[0].end <= own.start))
        words = words.subspan(1);
      return !words.empty() && words[0].start < own.end;
    });
    return heard;
  }

 private:
  // The time between two matched words, in seconds, and the words that greedy decoding found there.
  struct Gap {
    double start;
    double end;
    bool leads_text;  // it comes before the first matched word, so skipped words belong near its end
    std::vector<Word> heard;
  };

  Path in_frames(std::span<const Emission> steps) const {
    Path path(steps.begin(), steps.end());
    for (Emission& emission : path) {
      emission.first = scores_.steps()[emission.first].frame;
      const PrunedScores::Step& last = scores_.steps()[emission.end - 1];
      emission.end = last.frame + last.duration;
    }
    return path;
  }

  Word matched(const Path& steps) const {
    const Path path = in_frames(steps);
    double log_product = 0;
    for (const Emission& emission : path) log_product += emission.log_probability;
    const Index end = std::max(path.back().end, path.front().first + 1);
    return {"", model_.output_frame_seconds() * static_cast<double>(path.front().first),
            std::min(model_.output_frame_seconds() * static_cast<double>(end), seconds_),
            std::exp(log_product / static_cast<double>(path.size()))};
  }

  std::vector<Word> heard_between(Index first_step, Index end_step) const {
    const auto from = [&](Index step) {
      return std::ranges::lower_bound(greedy_, step, {}, &Emission::first);
    };
    return spell(in_frames({from(first_step), from(end_step)}), spellings_, model_.output_frame_seconds(),
                 longest_gap_in_word)
        .words;
  }

  static double letters_in(std::span<const Word> words) {
    double letters = 0;
    for (const Word& word : words) letters += letters_when_spoken(decode_utf8(word.text));
    return letters;
  }

  // Skipped words share the speech in their gap if there is roughly enough of it, and are otherwise unspoken.
  // If there is far too much, they take only the speech nearest to the matched text.
  static void place_skipped(std::span<Word> parts, std::span<const double> letters, const Gap& gap) {
    constexpr double tolerated_ratio = 3;
    constexpr double unspoken_word_seconds = 0.3;
    const double expected = std::reduce(letters.begin(), letters.end());
    std::span<const Word> heard = gap.heard;
    if (expected == 0 || tolerated_ratio * letters_in(heard) < expected) {
      const double length =
          std::clamp(gap.end - gap.start, 0.0, unspoken_word_seconds * static_cast<double>(parts.size()));
      const double start = gap.leads_text ? gap.end - length : std::min(gap.start, gap.end);
      divide_time(parts, std::vector(parts.size(), 1.0), start, start + length, Match::unspoken);
      return;
    }
    if (letters_in(heard) > tolerated_ratio * expected) {
      std::size_t count = 0;
      for (double taken = 0; taken < expected; ++count)
        taken += letters_in(heard.subspan(gap.leads_text ? heard.size() - 1 - count : count, 1));
      heard = gap.leads_text ? heard.last(count) : heard.first(count);
    }
    divide_time(parts, letters, heard.front().start, heard.back().end, Match::estimated);
    if (heard.size() >= parts.size()) divide_words(parts, letters, heard);
    for (Word& part : parts) {
      part.start = std::min(part.start, gap.end);
      part.end = std::min(part.end, gap.end);
    }
  }

  static void divide_time(std::span<Word> parts, std::span<const double> shares, double start, double end,
                          Match match) {
    const double unit = (end - start) / std::reduce(shares.begin(), shares.end());
    for (std::size_t i = 0; i < parts.size(); start = parts[i++].end)
      parts[i] = {.start = start, .end = start + (unit * shares[i]), .match = match};
  }

  // Divides the decoded words among the parts: each gets at least one, and about its share of the letters.
  static void divide_words(std::span<Word> parts, std::span<const double> shares,
                           std::span<const Word> heard) {
    const double unit = letters_in(heard) / std::reduce(shares.begin(), shares.end());
    double owed = 0;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const std::size_t later = parts.size() - 1 - i;
      owed += unit * shares[i];
      parts[i].start = heard.front().start;
      do {
        parts[i].end = heard.front().end;
        owed -= letters_in(heard.first(1));
        heard = heard.subspan(1);
      } while (heard.size() > later && (later == 0 || 2 * owed > letters_in(heard.first(1))));
    }
  }

  const Model& model_;
  const PrunedScores& scores_;
  const Path& greedy_;
  const std::vector<std::string>& spellings_;
  double seconds_;
};

// Each Chinese or Japanese character is a part. Returns nothing if the word has any other parts.
std::vector<Word::Interval> character_times_of(const std::string& text, std::span<const Word> parts) {
  const std::u32string characters = decode_utf8(text);
  if (std::ranges::count_if(characters, is_unspaced) != std::ssize(parts)) return {};
  std::vector<Word::Interval> times;
  const double origin = parts.front().start;
  Word::Interval latest;
  for (const char32_t character : characters) {
    if (is_unspaced(character)) {
      latest = {parts.front().start - origin, parts.front().end - origin};
      parts = parts.subspan(1);
    }
    times.push_back(latest);
  }
  return times;
}

Word merge_parts(const std::string& text, std::span<const Word> parts) {
  Word word{text, parts.front().start, parts.back().end, 1, parts.front().match};
  for (const Word& part : parts) {
    word.confidence *= std::pow(part.confidence, 1 / static_cast<double>(parts.size()));
    if (part.match != word.match) word.match = Match::estimated;
  }
  word.character_times = character_times_of(text, parts);
  return word;
}

// A transducer's scores say little about the labels that it did not write, so the aligner would force "25"
// onto any two letters of "twenty-five". A word whose letters were mostly not written is estimated instead.
void skip_forced_words(std::span<Path> paths, const PrunedScores& scores) {
  const auto was_written = [&](const Emission& emission) {
    const auto first = scores.steps().begin();
    return std::any_of(first + emission.first, first + emission.end, [&](const PrunedScores::Step& step) {
      return !step.is_blank() && step.labels[0] == emission.symbol;
    });
  };
  for (Path& path : paths) {
    if (2 * std::ranges::count_if(path, was_written) < std::ssize(path)) path.clear();
  }
}

Transcript time_words(const Model& model, const AlignmentText& written, const Heard& heard,
                      std::int32_t space, double seconds, Mismatch mismatch) {
  std::vector<Path> paths = align_words(heard.scores, written.labels, space, mismatch);
  if (mismatch == Mismatch::allowed && !model.architecture().head->has_frame_logits() &&
      writes_prose(model.description().text_rules, model.description().vocabulary))
    skip_forced_words(paths, heard.scores);
  const PartTimer timer(model, heard, seconds);
  const std::vector<Word> parts = timer.time(paths, written.spoken_letters);
  require(std::ranges::any_of(parts, [](const Word& part) { return part.match != Match::unspoken; }),
          "no word of the transcript is heard in the recording; check that they belong together");

  Transcript transcript;
  std::span<const Word> rest = parts;
  for (const auto& [spelling, count] : written.words) {
    transcript.text.append(transcript.words.empty() ? "" : " ").append(spelling);
    transcript.words.push_back(merge_parts(spelling, rest.first(count)));
    rest = rest.subspan(count);
  }
  transcript.untranscribed = timer.untranscribed(transcript.words);
  return transcript;
}

// The rules that reduce a text to bare letters. Empty for bytes, and for symbols that are not normalised.
std::optional<TextRules> letter_rules_for(const ModelDescription& model) {
  TextRules rules = bare_rules_for(model.text_rules, model.vocabulary).value_or(model.text_rules);
  if (model.vocabulary.is_of_bytes() || rules.style == TextRules::Style::off) return std::nullopt;
  rules.punctuation.clear();
  return rules;
}

// Runs `work`, and starts the message of any error with the recording's name.
template <class Work>
auto naming_errors(const AudioInput& audio, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw error.at(audio.name());
  }
}

}  // namespace

Recognition align_recording(const LoadedModel& loaded, const AudioInput& audio, std::string_view text,
                            const AlignOptions& options, std::vector<Word>* heard_words) {
  const Model& model = loaded.model;
  const ModelDescription& description = model.description();
  const bool has_logits = model.architecture().head->has_frame_logits();
  const std::optional<TextRules> letter_rules = has_logits ? std::nullopt : letter_rules_for(description);
  const bool by_letters = letter_rules.has_value();
  const TextRules rules = letter_rules.value_or(description.text_rules);
  const Vocabulary units = by_letters ? letters_of(description.vocabulary, rules) : description.vocabulary;
  const AlignmentText written = naming_errors(audio, [&] { return AlignmentText(text, units, rules); });

  Heard heard{.spellings = units.spellings()};
  DecodedRecording decoded;
  ResultSinks sinks{[&](std::size_t, DecodedRecording result) { decoded = std::move(result); }};
  if (has_logits) {
    sinks.logits = [&](std::size_t, std::span<const float> rows) {
      heard.scores.add_ctc(rows, units.classes());
    };
  }
  sinks.progress = options.on_progress;
  run_pipeline(loaded, greedy_plan(model), {&audio, 1}, sinks, {.stop = options.stop});
  if (decoded.error) std::rethrow_exception(decoded.error);
  if (heard_words != nullptr) *heard_words = decoded.transcript.words;
  const Index frames = model.output_frames(decoded.samples);
  if (by_letters) {
    LetterPath letters(decoded.path, description.vocabulary.spellings(), *units.alphabet(), rules);
    heard.scores = PrunedScores::of_transducer(letters.path, frames);
    heard.spellings = std::move(letters.written);
  } else if (!has_logits) {
    heard.scores = PrunedScores::of_transducer(decoded.path, frames);
  }
  heard.greedy = heard.scores.greedy_path();
  // Each letter that was heard has its own spelling, with the model's case and punctuation.
  for (std::int32_t i = 0; by_letters && i < std::ssize(heard.greedy); ++i) heard.greedy[i].symbol = i;

  const double seconds = static_cast<double>(decoded.samples) / model.sample_rate();
  const Mismatch mismatch = options.allow_mismatch ? Mismatch::allowed : Mismatch::forbidden;
  return {naming_errors(audio,
                        [&] { return time_words(model, written, heard, units.space(), seconds, mismatch); }),
          seconds};
}

}  // namespace asr
