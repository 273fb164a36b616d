// From the aligner's paths to timed words, with a place for each word that it skipped.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "alignment_text.h"
#include "asr/core/check.h"
#include "asr/core/words.h"
#include "asr/inference/transcriber.h"
#include "joiner.h"

namespace asr {
namespace {

using Match = Word::Match;

class PartTimer {
 public:
  PartTimer(const Model& model, const PrunedScores& scores, double seconds)
      : model_(model), scores_(scores), seconds_(seconds), greedy_(scores.greedy_path()) {}

  // A word with no text for each part.
  std::vector<Word> time(std::span<const Path> paths, std::span<const double> letters) const {
    std::vector<Word> parts(paths.size());
    for (std::size_t i = 0; i < paths.size(); ++i) {
      if (!paths[i].empty()) parts[i] = matched(paths[i]);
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

  // Those that overlap no word of the text.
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
  // Between two matched words, in seconds.
  struct Gap {
    double start;
    double end;
    bool leads_text;  // so what was skipped belongs near its end
    std::vector<Word> heard;
  };

  Path in_frames(std::span<const Emission> steps) const {
    Path path(steps.begin(), steps.end());
    for (Emission& emission : path) {
      emission.first = scores_.steps()[emission.first].frame;
      emission.end = scores_.steps()[emission.end - 1].frame + 1;
    }
    return path;
  }

  Word matched(const Path& steps) const {
    const Path path = in_frames(steps);
    double log_product = 0;
    for (const Emission& emission : path) log_product += emission.log_probability;
    return {"", model_.output_frame_seconds() * static_cast<double>(path.front().first),
            std::min(model_.output_frame_seconds() * static_cast<double>(path.back().end), seconds_),
            std::exp(log_product / static_cast<double>(path.size()))};
  }

  std::vector<Word> heard_between(Index first_step, Index end_step) const {
    const auto from = [&](Index step) {
      return std::ranges::lower_bound(greedy_, step, {}, &Emission::first);
    };
    return spell(in_frames({from(first_step), from(end_step)}), model_.description().vocabulary.spellings(),
                 model_.output_frame_seconds(), longest_gap_in_word)
        .words;
  }

  static double letters_in(std::span<const Word> words) {
    Index letters = 0;
    for (const Word& word : words) letters += std::ranges::count_if(word.text, starts_character);
    return static_cast<double>(letters);
  }

  // Skipped words share the speech in their gap, if there is about enough of it. Of far more, they take only
  // the words nearest to the text.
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

  // Gives each part at least one whole word, and about its share of the letters.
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
  double seconds_;
  Path greedy_;
};

Word merge_parts(const std::string& text, std::span<const Word> parts) {
  Word word{text, parts.front().start, parts.back().end, 1, parts.front().match};
  for (const Word& part : parts) {
    word.confidence *= std::pow(part.confidence, 1 / static_cast<double>(parts.size()));
    if (part.match != word.match) word.match = Match::estimated;
  }
  return word;
}

}  // namespace

Transcriber::Result Transcriber::align(Source source, std::string_view text, Mismatch mismatch) const {
  const AlignmentText written(text, model_.description());
  const Vocabulary& vocabulary = model_.description().vocabulary;
  PrunedScores scores;
  const auto add_logits = [&](std::span<const float> logits) {
    scores.add_ctc(logits, vocabulary.classes());
  };
  const Decoder greedy(vocabulary, model_.description().text_rules, model_.output_frame_seconds(), {});
  Joiner joiner(model_, greedy,
                model_.architecture().head->has_frame_logits() ? add_logits : Joiner::LogitSink());
  Result result{.samples = hear_in_chunks(source, joiner)};
  if (!model_.architecture().head->has_frame_logits())
    scores = PrunedScores::of_transducer(joiner.path(), model_.output_frames(result.samples));

  const std::vector<Path> paths = align_words(scores, written.labels, vocabulary.space(), mismatch);
  const PartTimer timer(model_, scores, static_cast<double>(result.samples) / sample_rate());
  const std::vector<Word> parts = timer.time(paths, written.spoken_letters);
  require(std::ranges::any_of(parts, [](const Word& part) { return part.match != Match::unspoken; }),
          "no word of the transcript is heard in the recording; check that they belong together");

  Transcript& transcript = result.transcript;
  std::span<const Word> rest = parts;
  for (const auto& [spelling, count] : written.words) {
    transcript.text.append(transcript.words.empty() ? "" : " ").append(spelling);
    transcript.words.push_back(merge_parts(spelling, rest.first(count)));
    rest = rest.subspan(count);
  }
  transcript.untranscribed = timer.untranscribed(transcript.words);
  return result;
}

}  // namespace asr
