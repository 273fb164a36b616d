// Reads CSV and TSV manifests: DeepSpeech's, Common Voice's, and the variants that spreadsheets save.

#include <algorithm>
#include <cmath>

#include "asr/core/check.h"
#include "asr/data/audio_names.h"
#include "manifests/csv.h"
#include "manifests/header.h"

namespace asr {
namespace {

using Fields = std::vector<std::string>;

constexpr std::size_t absent = Header::absent;

// Common Voice's TSV has no quoting, and its sentences contain unbalanced quotation marks, so its fields
// never span tabs or lines.
CsvSplitter splitter_for(const Header& header, Lookahead& lines, const std::string& name) {
  if (header.separator == '\t' && (header.has("client_id") || header.has("sentence")))
    return {'\t', CsvSplitter::Quoting::nothing};
  return {header.separator, lines, name};
}

// Removes the leading row number that R writes without a column name.
void drop_row_number(Fields& fields, const Header& header) {
  if (fields.size() == header.names.size() + 1 && header.audio != absent &&
      !std::isnan(to_number(fields[0])) && has_audio_extension(fields[header.audio + 1]))
    fields.erase(fields.begin());
}

// True if an unquoted separator in the transcript has pushed its end into the following fields. Empty fields
// do not count, because spreadsheets pad both rows and headers with them.
bool has_stray_fields(const Fields& fields, const Header& header) {
  const std::size_t columns = header.names.size();
  const std::size_t next = header.text + 1;
  const auto named = [&](std::size_t i) { return i < columns && !header.names[i].empty(); };
  bool stray = fields.size() > columns && named(next) && !fields[next].empty();
  for (std::size_t i = next; i < fields.size(); ++i) stray = stray || (!fields[i].empty() && !named(i));
  return stray;
}

// Returns the reason why a row is invalid, or an empty string if it is valid.
std::string fault_of(const Fields& fields, const Header& header, const Rows& rows) {
  const std::size_t columns = header.names.size();
  const std::size_t needed =
      1 + std::max(header.audio != absent ? header.audio : 0, rows.wants_text() ? header.text : 0);
  // Common Voice's vote counts always follow the sentence, so a row without them was broken by a newline.
  const bool broken = rows.wants_text() && fields.size() == header.text + 1 && columns > fields.size() &&
                      header.has("up_votes");
  if (broken || fields.size() < needed)
    return fmt::format("the row has {} of the header's {} fields; complete it", fields.size(), columns);
  if (!rows.wants_text()) return {};
  if (has_stray_fields(fields, header)) {
    return fmt::format("the row has more fields than the header; quote a transcript that holds {}",
                       header.separator == '\t' ? "a tab" : fmt::format("'{}'", header.separator));
  }
  constexpr std::array formula_errors{"#N/A", "#NAME?", "#REF!", "#VALUE!"};
  if (std::ranges::count(formula_errors, fields[header.text]) == 0) return {};
  return fmt::format("the transcript is a spreadsheet's error, {}; write what is said", fields[header.text]);
}

// True if a multi-line field contains audio file names, which means that two stray quotes have merged several
// rows.
bool swallowed_rows(const Fields& fields, const Header& header) {
  const std::array ends{header.separator, '\n'};
  for (const std::string_view field : fields) {
    if (field.find('\n') == std::string_view::npos) continue;
    for (std::size_t at = 0, end = 0; at < field.size(); at = end + 1) {
      end = std::min(field.find_first_of(std::string_view(ends.data(), ends.size()), at), field.size());
      if (has_audio_extension(field.substr(at, end - at))) return true;
    }
  }
  return false;
}

std::string field_named(std::string_view name, const Fields& fields, const Header& header) {
  const std::size_t column = header.find({&name, 1});
  return column < fields.size() ? fields[column] : "";
}

void take_row(Fields& fields, const Header& header, Index line, Rows& rows) {
  if (header.has("split") && field_named("split", fields, header) != "split")
    rows.set_split(field_named("split", fields, header));
  if (header.is_repeated_by(fields, rows.name(), line)) {
    rows.skip(line, "a second header; remove it");
  } else if (std::string fault = fault_of(fields, header, rows); !fault.empty()) {
    rows.skip(line, std::move(fault));
  } else {
    const auto seconds = [&](std::string_view name) -> std::optional<double> {
      std::string field = field_named(name, fields, header);
      std::ranges::replace(field, ',', '.');  // Many locales write a decimal comma.
      return field.empty() ? std::nullopt : std::optional(to_number(field));
    };
    const std::size_t speaker = header.find(speaker_names);
    rows.add(line,
             {.audio = rows.wants_audio() ? std::move(fields[header.audio]) : "",
              .text = rows.wants_text() ? std::move(fields[header.text]) : "",
              .speaker = speaker < fields.size() ? std::move(fields[speaker]) : ""},
             seconds, field_named("channel", fields, header), false);
  }
}

// Returns the folders that audio paths may be relative to. Common Voice keeps its audio in a subfolder that
// its paths omit.
std::vector<std::filesystem::path> bases_of(const Header& header, const Rows& rows) {
  std::vector<std::filesystem::path> bases = rows.usual_bases();
  const std::filesystem::path clips = rows.folder() / (header.has("audio_file") ? "audios" : "clips");
  if (header.has("client_id"))
    bases.insert(bases.begin(), clips);
  else if (header.has("sentence"))
    bases.insert(bases.begin() + 1, clips);
  return bases;
}

}  // namespace

void read_table(Lookahead& lines, Rows rows) {
  const Header header = Header::find_in(lines.head());
  header.require_columns(rows);
  Fields fields;
  // Lines above the header are titles, or data rows that ended up there when the file was sorted.
  for (CsvSplitter splitter(header.separator, CsvSplitter::Quoting::separators);
       lines.number() < header.line;) {
    const std::string_view text = lines.next().value_or("");
    rows.require_fit(lines.number(), text.size());
    splitter.split(text, fields);
    if (header.audio < fields.size() && has_audio_extension(fields[header.audio]))
      take_row(fields, header, lines.number(), rows);
  }

  CsvSplitter splitter = splitter_for(header, lines, rows.name());
  while (const std::optional<std::string_view> text = lines.next()) {
    const Index line = lines.number();
    rows.require_fit(line, text->size());
    splitter.split(*text, fields);
    if (std::ranges::all_of(fields, &std::string::empty)) continue;
    require(lines.number() == line || !swallowed_rows(fields, header),
            "{}:{}: a quote here runs on into the rows below; close or remove it", rows.name(), line);
    drop_row_number(fields, header);
    take_row(fields, header, line, rows);
  }
  rows.finish(bases_of(header, rows));
}

}  // namespace asr
