#include "alignment/forced_alignment.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "alignment/alignment_text.h"
#include "asr/core/check.h"
#include "asr/core/words.h"
#include "asr/data/text.h"
#include "pipeline/pipeline.h"

namespace asr {
namespace {

using Match = Word::Match;

// Turns the aligner's paths into timestamps, and estimates times for the word parts that it skipped.
class PartTimer {
 public:
  PartTimer(const Model& model, const PrunedScores& scores, double seconds)
      : model_(model), scores_(scores), seconds_(seconds), greedy_(scores.greedy_path()) {}

  // Returns one `Word` for each part, with times but no text.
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
  double seconds_;
  Path greedy_;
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

Transcript time_words(const Model& model, const AlignmentText& written, const PrunedScores& scores,
                      double seconds, Mismatch mismatch) {
  const std::vector<Path> paths =
      align_words(scores, written.labels, model.description().vocabulary.space(), mismatch);
  const PartTimer timer(model, scores, seconds);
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
                            const AlignOptions& options) {
  const Model& model = loaded.model;
  const AlignmentText written =
      naming_errors(audio, [&] { return AlignmentText(text, model.description()); });

  const bool has_logits = model.architecture().head->has_frame_logits();
  PrunedScores scores;
  DecodedRecording decoded;
  ResultSinks sinks{[&](std::size_t, DecodedRecording result) { decoded = std::move(result); }};
  if (has_logits) {
    sinks.logits = [&](std::size_t, std::span<const float> rows) {
      scores.add_ctc(rows, model.description().vocabulary.classes());
    };
  }
  sinks.progress = options.on_progress;
  run_pipeline(loaded, greedy_plan(model), {&audio, 1}, sinks, options.stop);
  if (decoded.error) std::rethrow_exception(decoded.error);
  if (!has_logits) scores = PrunedScores::of_transducer(decoded.path, model.output_frames(decoded.samples));

  const double seconds = static_cast<double>(decoded.samples) / model.sample_rate();
  const Mismatch mismatch = options.allow_mismatch ? Mismatch::allowed : Mismatch::forbidden;
  return {naming_errors(audio, [&] { return time_words(model, written, scores, seconds, mismatch); }),
          seconds};
}

}  // namespace asr
