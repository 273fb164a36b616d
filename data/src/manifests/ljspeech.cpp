// Reads LJSpeech's metadata.csv, a format that many text-to-speech corpora copy. Lines are "id|text" or
// "id|text|normalised text", with no header and no quoting.

#include <algorithm>
#include <set>

#include "asr/core/check.h"
#include "manifests/csv.h"
#include "manifests/header.h"

namespace asr {
namespace {

// Splits a line at "|". Quotation marks are ordinary text, unless the line starts with one, which means that
// every field is quoted.
std::vector<std::string> fields_between_bars(std::string_view line) {
  std::vector<std::string> fields;
  if (line.starts_with('"')) {
    CsvSplitter('|', CsvSplitter::Quoting::separators).split(line, fields);
  } else {
    for (std::size_t at = 0, end = 0; at <= line.size(); at = end + 1) {
      end = std::min(line.find('|', at), line.size());
      fields.emplace_back(trimmed(line.substr(at, end - at)));
    }
  }
  while (fields.size() > 3 && fields.back().empty()) fields.pop_back();
  return fields;
}

// Returns the index of the field that holds the transcript. Some corpora put the speaker in the second or
// third field, which is recognised because it repeats or is a single word.
std::size_t transcript_field(std::span<const std::string> head) {
  std::array<std::set<std::string>, 3> values;
  for (const std::string& line : head) {
    const std::vector<std::string> fields = fields_between_bars(line);
    for (std::size_t i = 1; i < std::min(fields.size(), values.size()); ++i) {
      if (!fields[i].empty()) values.at(i).insert(fields[i]);
    }
  }
  const auto has_phrases = [](const std::set<std::string>& all) {
    return std::ranges::any_of(all,
                               [](const std::string& value) { return value.find(' ') != std::string::npos; });
  };
  const bool third_is_speaker =
      2 * values[2].size() <= values[1].size() || (has_phrases(values[1]) && !has_phrases(values[2]));
  return third_is_speaker ? 1 : 2;
}

}  // namespace

bool is_ljspeech(const Lookahead& lines) {
  Index balance = 0;
  for (const std::string& line : lines.head()) {
    const std::vector<std::string> fields = fields_between_bars(line);
    if (!trimmed(line).empty()) balance += fields.size() == 2 || fields.size() == 3 ? 1 : -1;
  }
  return balance > 0 && Header::find_in(lines.head()).names.empty();
}

void read_ljspeech(Lookahead& lines, Rows rows) {
  const std::size_t wanted = transcript_field(lines.head());
  while (const std::optional<std::string_view> line = lines.next()) {
    rows.require_fit(lines.number(), line->size());
    if (trimmed(*line).empty()) continue;
    const std::vector<std::string> fields = fields_between_bars(*line);
    if (fields.size() <= wanted || fields.size() > 3) {
      rows.skip(
          lines.number(),
          fmt::format("the row has {} fields between bars; give it as many as the others", fields.size()));
    } else {
      rows.add(lines.number(), {.audio = fields[0], .text = fields[wanted]});
    }
  }
  std::vector<std::filesystem::path> bases = rows.usual_bases();
  bases.insert(bases.begin(), {rows.folder() / "wavs", rows.folder() / "wav"});
  rows.finish(bases);
}

}  // namespace asr
