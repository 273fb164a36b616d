// DeepSpeech's CSV, Common Voice's TSV, and whatever a spreadsheet makes of them.

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "asr/core/check.h"
#include "manifests/csv.h"
#include "manifests/readers.h"

namespace asr {
namespace {

using Fields = std::vector<std::string>;

constexpr std::size_t absent = std::string::npos;

// "Wav Filename" and "wav-filename" are the column wav_filename.
std::string column_name(std::string_view field) {
  std::string name;
  for (const unsigned char letter : field) {
    if (letter < 0x80) name += letter == ' ' || letter == '-' ? '_' : static_cast<char>(std::tolower(letter));
  }
  name.erase(name.find_last_not_of("_\t") + 1);
  return name.erase(0, name.find_first_not_of("_#\t"));
}

struct Header {
  char separator = ',';
  Fields names;
  std::size_t audio = absent;
  std::size_t text = absent;
  Index line = 0;

  Header() = default;
  Header(std::string_view written, char separated_by) : separator(separated_by) {
    CsvSplitter(separator, CsvSplitter::Quoting::separators).split(written, names);
    std::ranges::transform(names, names.begin(), column_name);
    audio = find(audio_names);
    text = find(text_names);
  }

  std::size_t find(std::span<const std::string_view> aliases) const {
    for (const std::string_view alias : aliases) {
      if (const auto found = std::ranges::find(names, alias); found != names.end())
        return found - names.begin();
    }
    return absent;
  }
  bool has(std::string_view name) const { return find({&name, 1}) != absent; }

  // How surely this is a header, and not a title that happens to have such words; 0 if it is none.
  int likelihood() const {
    const bool usual_separator = std::string_view(",\t;|").find(separator) != std::string_view::npos;
    const bool usual_name = has(audio_names[0]);
    if (audio == absent || (!usual_separator && !usual_name)) return 0;
    return 1 + (text != absent ? 4 : 0) + (usual_name ? 2 : 0) + (usual_separator ? 1 : 0);
  }
};

// Titles may stand above it.
Header find_header(std::span<const std::string> lines) {
  constexpr std::size_t longest = 1U << 16U;
  Header best;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    for (const char separator : std::string_view(lines[i].size() <= longest ? ",\t;|:~^ " : "")) {
      Header header(lines[i], separator);
      header.line = static_cast<Index>(i) + 1;
      if (header.likelihood() > best.likelihood()) best = std::move(header);
    }
  }
  return best;
}

void require_columns(const Header& header, const Rows& rows) {
  require(header.audio != absent, "{}:1: no header names the column {}; begin the file with the line {},{}",
          rows.name(), audio_names[0], audio_names[0], text_names[0]);
  require(header.text != absent || !rows.wants_text(),
          "{}:{}: there is no column {}, only {}; rename the right one", rows.name(), header.line,
          text_names[0], fmt::format("{}", fmt::join(header.names, ", ")));
  for (const std::size_t column : {header.audio, header.text}) {
    if (column == absent || std::ranges::count(header.names, header.names[column]) == 1) continue;
    fail("{}:{}: two columns are named {}; rename one", rows.name(), header.line, header.names[column]);
  }
}

// What is wrong with a row, or nothing.
std::string fault_of(const Fields& fields, const Header& header, bool wants_text) {
  const std::size_t columns = header.names.size();
  const std::size_t text = header.text;
  // Common Voice's votes follow the sentence, and are never empty; a line end has broken such a row.
  const bool broken = wants_text && fields.size() == text + 1 && columns > text + 1 && header.has("up_votes");
  if (broken || fields.size() <= std::max(header.audio, wants_text ? text : 0))
    return fmt::format("the row has {} of the header's {} fields; complete it", fields.size(), columns);
  const std::string& audio = fields[header.audio];
  if (audio.find('.') == std::string::npos && column_name(audio) == header.names[header.audio])
    return "a second header; remove it";
  if (!wants_text) return {};

  // Spreadsheets pad rows and headers alike with empty fields, which do not count. But if a column follows
  // the transcript, a longer row means that the transcript's end has moved into it.
  const auto named = [&](std::size_t i) { return i < columns && !header.names[i].empty(); };
  bool stray = fields.size() > columns && named(text + 1) && !fields[text + 1].empty();
  for (std::size_t i = text + 1; i < fields.size(); ++i) stray = stray || (!fields[i].empty() && !named(i));
  if (!stray) return {};
  return fmt::format("the row has more fields than the header; quote a transcript that holds '{}'",
                     header.separator);
}

// Two stray quotes make one field of every row between them.
bool swallowed_rows(const Fields& fields, const Header& header) {
  const std::string extension = std::filesystem::path(fields[header.audio]).extension().string();
  return !extension.empty() && std::ranges::any_of(fields, [&](const std::string& field) {
    return field.find(extension + header.separator, field.find('\n')) != std::string::npos ||
           field.find(extension + '\n') != std::string::npos;
  });
}

// Common Voice keeps its recordings in a folder that its paths leave out.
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

bool is_table_header(std::string_view line) {
  const std::string own(line.substr(0, 4096));
  const Header header = find_header({&own, 1});
  return header.has(audio_names[0]) || header.text != absent;
}

void read_table(Lookahead& lines, Rows rows) {
  const Header header = find_header(lines.head());
  require_columns(header, rows);
  while (lines.number() < header.line) lines.next();
  // Common Voice quotes nothing, and its sentences have quotation marks that open and never close.
  const bool unquoted = header.separator == '\t' && (header.has("client_id") || header.has("sentence"));
  CsvSplitter splitter = unquoted ? CsvSplitter('\t', CsvSplitter::Quoting::nothing)
                                  : CsvSplitter(header.separator, lines, rows.name());

  Fields fields;
  while (const std::optional<std::string_view> text = lines.next()) {
    const Index line = lines.number();
    rows.require_fit(line, text->size());
    splitter.split(*text, fields);
    if (std::ranges::all_of(fields, &std::string::empty)) continue;
    std::string fault = fault_of(fields, header, rows.wants_text());
    require(lines.number() == line || (fault.empty() && !swallowed_rows(fields, header)),
            "{}:{}: a quote here runs on into the rows below; close or remove it", rows.name(), line);
    if (!fault.empty()) {
      rows.skip(line, std::move(fault));
      continue;
    }
    rows.add(line,
             {std::move(fields[header.audio]), rows.wants_text() ? std::move(fields[header.text]) : ""});
  }
  rows.locate(bases_of(header, rows));
}

}  // namespace asr
