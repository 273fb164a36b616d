#include "commands/check_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "asr/core/units.h"
#include "asr/data/corpus.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

using Json = nlohmann::ordered_json;

// The lower edges of the duration histogram's bins, in seconds. The last bin is unbounded.
constexpr std::array<double, 9> bin_starts{0, 1, 2, 4, 8, 12, 20, 30, 60};

struct Statistics {
  Statistics(std::span<const Dataset> sets, double sample_rate) {
    CharacterCounts counts;
    for (const Dataset& set : sets) {
      count_characters(set.corpus, counts);
      for (const Utterance& utterance : set.corpus.utterances) {
        const double duration = static_cast<double>(utterance.measured.samples) / sample_rate;
        seconds += duration;
        ++durations[std::ranges::upper_bound(bin_starts, duration) - bin_starts.begin() - 1];
        ++formats[{utterance.measured.stored_rate, utterance.measured.stored_channels}];
      }
    }
    characters.assign(counts.begin(), counts.end());
    std::ranges::stable_sort(characters, std::greater(), &std::pair<char32_t, Index>::second);
  }

  double seconds = 0;
  std::array<Index, bin_starts.size()> durations{};
  // The number of clips for each pair of sample rate and channel count.
  std::map<std::pair<int, int>, Index> formats;
  // Each character with its count, most frequent first.
  std::vector<std::pair<char32_t, Index>> characters;
};

// Returns, for each data set, how many of its utterances have a transcript that is also in an earlier set.
std::vector<Index> count_shared_transcripts(std::span<const Dataset> sets) {
  std::unordered_set<std::string_view> earlier;
  std::vector<Index> counts;
  for (const Dataset& set : sets) {
    const std::vector<Utterance>& rows = set.corpus.utterances;
    counts.push_back(
        std::ranges::count_if(rows, [&](const Utterance& row) { return earlier.contains(row.text); }));
    if (&set == &sets.back()) break;
    for (const Utterance& row : rows) earlier.insert(row.text);
  }
  return counts;
}

// Buffers standard output, because a report can have millions of lines.
class BufferedText {
 public:
  void add(std::string_view text) {
    constexpr std::size_t max_held = 1U << 16U;
    if (held_.append(text).size() > max_held) flush();
  }
  void add_item(std::string_view line) { add("    " + printable(line) + "\n"); }
  void flush() { print_text(std::exchange(held_, {})); }

 private:
  std::string held_;
};

void print_durations(const Statistics& statistics) {
  constexpr Index widest = 40;
  const std::span<const Index> bins = statistics.durations;
  const Index most = std::ranges::max(bins);
  const auto has_any = [](std::span<const Index> part) { return std::ranges::any_of(part, std::identity()); };
  print_result("  durations:");
  for (std::size_t i = 0; i < bins.size(); ++i) {
    if (!has_any(bins.first(i + 1)) || !has_any(bins.subspan(i))) continue;
    const std::string span = i + 1 < bins.size() ? fmt::format("{} to {}", bin_starts[i], bin_starts[i + 1])
                                                 : fmt::format("from {}", bin_starts[i]);
    const std::string bar(divide_up(widest * bins[i], most), '#');
    print_result(fmt::format("{:>12} s {:>8}{}{}", span, bins[i], bar.empty() ? "" : "  ", bar));
  }
}

void print_characters(const Statistics& statistics) {
  constexpr std::size_t in_a_line = 4;
  print_result(fmt::format("  {} characters, once normalised:", statistics.characters.size()));
  std::string line;
  for (std::size_t i = 0; i < statistics.characters.size(); ++i) {
    const auto [character, count] = statistics.characters[i];
    line += fmt::format("{:>10} {}", count, printable(describe_character(character)));
    if ((i + 1) % in_a_line == 0 || i + 1 == statistics.characters.size())
      print_result(std::exchange(line, {}));
  }
}

void print_set(const Dataset& set, double sample_rate) {
  const Manifest& corpus = set.corpus;
  const Statistics statistics({&set, 1}, sample_rate);
  print_result(fmt::format("{}: {} kept, {:.2f} hours{}; {} skipped", printable(corpus.name),
                           corpus.utterances.size(), statistics.seconds / 3600,
                           statistics.seconds < 3600 ? " (" + format_duration(statistics.seconds) + ")" : "",
                           corpus.skipped.size()));
  if (!corpus.utterances.empty()) {
    print_durations(statistics);
    print_result("  sample rates:");
    for (const auto& [format, count] : statistics.formats) {
      const auto [rate, channels] = format;
      print_result(fmt::format(
          "{:>10} at {} Hz, {}{}", count, rate, channels == 1 ? "mono" : fmt::format("{} channels", channels),
          rate < sample_rate ? fmt::format(" (under the model's {} Hz)", sample_rate) : ""));
    }
    print_characters(statistics);
  }
  if (!corpus.skipped.empty()) print_result("  skipped:");
  BufferedText list;
  for (const SkippedRow& row : corpus.skipped) list.add_item(corpus.describe(row));
  list.flush();
}

void print_repeats(std::span<const Repeat> repeats, const Dataset& set, bool crossing,
                   std::string_view heading) {
  const auto belongs = [&](const Repeat& repeat) {
    return repeat.set == &set && repeat.crosses_sets() == crossing;
  };
  const auto count = std::ranges::count_if(repeats, belongs);
  if (count > 0) print_result(fmt::format("  {}: {}", heading, count));
  BufferedText list;
  for (const Repeat& repeat : repeats) {
    if (belongs(repeat)) list.add_item(repeat.describe());
  }
  list.flush();
}

Json json_of(const Manifest& corpus, Place place) {
  return {{"file", corpus.files[place.file]}, {"line", place.line}};
}

Json summary_of(std::span<const Dataset> sets, double sample_rate) {
  const Statistics statistics(sets, sample_rate);
  Json summary{{"hours", statistics.seconds / 3600}, {"durations", Json::array()}, {"rates", Json::array()}};
  for (std::size_t i = 0; i < bin_starts.size(); ++i) {
    summary["durations"].push_back({{"from", bin_starts[i]},
                                    {"to", i + 1 < bin_starts.size() ? Json(bin_starts[i + 1]) : Json()},
                                    {"count", statistics.durations[i]}});
  }
  for (const auto& [format, count] : statistics.formats)
    summary["rates"].push_back({{"rate", format.first}, {"channels", format.second}, {"count", count}});
  Json& characters = summary["characters"] = Json::object();
  for (const auto& [character, count] : statistics.characters)
    characters[encode_utf8({&character, 1})] = count;
  return summary;
}

// Prints a JSON object whose members are large arrays, one element at a time, without holding it in memory.
class ArrayPrinter {
 public:
  void begin(std::string_view key) {
    text_.add(fmt::format("{}\"{}\":[", std::exchange(started_, true) ? "]," : "{", key));
    empty_ = true;
  }
  void add(const Json& element) { text_.add((std::exchange(empty_, false) ? "" : ",") + json_text(element)); }
  void finish(const Json& other_members) {
    text_.add("]," + json_text(other_members).substr(1) + "\n");
    text_.flush();
  }

 private:
  BufferedText text_;
  bool started_ = false;
  bool empty_ = true;
};

Json kept_row(const Manifest& corpus, const Utterance& utterance, double sample_rate) {
  Json row{{"audio", utterance.audio},
           {"text", utterance.text},
           {"duration", static_cast<double>(utterance.measured.samples) / sample_rate}};
  if (!utterance.excerpt.is_whole()) row["offset"] = utterance.excerpt.start;
  if (!utterance.id.empty()) row["id"] = utterance.id;
  row.update(json_of(corpus, utterance.place));
  return row;
}

}  // namespace

void print_check(std::span<const Dataset> sets, const ModelDescription& description) {
  const std::vector<Repeat> repeats = find_repeats(sets);
  const std::vector<Index> shared_transcripts = count_shared_transcripts(sets);
  if (description.text_rules.style == TextRules::Style::turkish) print_result(turkish_notice);
  for (std::size_t i = 0; i < sets.size(); ++i) {
    if (i > 0) print_result("");
    print_set(sets[i], description.architecture.features.sample_rate);
    print_repeats(repeats, sets[i], false, "listed again");
    print_repeats(repeats, sets[i], true, "recordings shared with a set above");
    if (i > 0) print_result(fmt::format("  transcripts shared with a set above: {}", shared_transcripts[i]));
  }
}

void print_check_as_json(std::span<const Dataset> sets, const ModelDescription& description) {
  const double sample_rate = description.architecture.features.sample_rate;
  ArrayPrinter printer;
  printer.begin("kept");
  for (const Dataset& set : sets) {
    for (const Utterance& utterance : set.corpus.utterances)
      printer.add(kept_row(set.corpus, utterance, sample_rate));
  }
  printer.begin("skipped");
  for (const Dataset& set : sets) {
    for (const SkippedRow& row : set.corpus.skipped) {
      Json object = json_of(set.corpus, row.place);
      object["reason"] = row.reason;
      printer.add(object);
    }
  }
  const std::vector<Repeat> repeats = find_repeats(sets);
  for (const bool crossing : {true, false}) {
    printer.begin(crossing ? "shared" : "repeated");
    for (const Repeat& repeat : repeats) {
      if (repeat.crosses_sets() != crossing) continue;
      Json object = json_of(repeat.set->corpus, repeat.utterance->place);
      object["audio"] = repeat.utterance->audio;
      object["earlier"] = json_of(repeat.earlier_set->corpus, repeat.earlier->place);
      printer.add(object);
    }
  }
  const std::vector<Index> shared_transcripts = count_shared_transcripts(sets);
  printer.begin("sets");
  for (std::size_t i = 0; i < sets.size(); ++i) {
    Json object{{"name", sets[i].corpus.name},
                {"role", name_of(sets[i].role)},
                {"kept", sets[i].corpus.utterances.size()},
                {"skipped", sets[i].corpus.skipped.size()},
                {"shared_transcripts", shared_transcripts[i]}};
    object.update(summary_of(sets.subspan(i, 1), sample_rate));
    printer.add(object);
  }
  printer.finish(summary_of(sets, sample_rate));
}

}  // namespace asr::app
