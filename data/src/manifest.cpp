#include "asr/data/manifest.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <optional>

#include "asr/core/check.h"
#include "asr/data/text_file.h"
#include "csv.h"

namespace asr {
namespace {

constexpr std::string_view audio_column = "wav_filename";
constexpr std::string_view text_column = "transcript";

// "Wav Filename" and "wav-filename" are the column wav_filename.
std::string column_name(std::string_view field) {
  std::string name;
  for (const unsigned char letter : field) {
    if (letter < 0x80) name += letter == ' ' || letter == '-' ? '_' : static_cast<char>(std::tolower(letter));
  }
  name.erase(name.find_last_not_of('_') + 1);
  return name.erase(0, name.find_first_not_of('_'));
}

struct Header {
  char separator;
  Index line;
  std::string_view body;  // the text after it
  std::vector<std::string> names;

  std::optional<std::size_t> find(std::string_view name) const {
    const auto found = std::ranges::find(names, name);
    return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
  }
};

// The first line that names the audio column, under whichever separator does so. Titles may stand above it.
Header find_header(const std::string& origin, std::string_view text) {
  require(text.find_first_not_of(" \n") != std::string_view::npos, "{}: the file is empty", origin);
  for (Index number = 1; !text.empty() && number <= 100; ++number) {
    std::string line(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    std::erase(line, '"');
    for (const char separator : {',', '\t', ';', '|'}) {
      Header header{separator, number, text, {}};
      CsvReader(line, separator, origin).next(header.names);
      std::ranges::transform(header.names, header.names.begin(), column_name);
      if (header.find(audio_column)) return header;
    }
  }
  fail("{}:1: no header names the column {}; begin the file with the line {},{}", origin, audio_column,
       audio_column, text_column);
}

std::string resolve(const std::filesystem::path& folder, std::string written) {
  std::error_code unreadable;
  if (written.find('\\') != std::string::npos && !std::filesystem::exists(folder / written, unreadable)) {
    std::ranges::replace(written, '\\', '/');
  }
  return (folder / written).string();
}

class RowReader {
 public:
  RowReader(const std::filesystem::path& path, const Header& header, Transcripts transcripts)
      : folder_(path.parent_path()), header_(header), audio_(header.find(audio_column).value_or(0)) {
    for (const std::string_view column : {audio_column, text_column}) {
      require(std::ranges::count(header.names, column) <= 1, "{}:{}: two columns are named {}; rename one",
              path.string(), header.line, column);
    }
    if (transcripts == Transcripts::optional) return;
    text_ = header.find(text_column);
    require(text_.has_value(), "{}:{}: there is no column {}, only {}; rename the right one", path.string(),
            header.line, text_column, fmt::format("{}", fmt::join(header.names, ", ")));
  }

  // What is wrong with a row, or nothing.
  std::string fault(const std::vector<std::string>& fields) const {
    const std::size_t columns = header_.names.size();
    if (fields.size() <= std::max(audio_, text_.value_or(0))) {
      return fmt::format("the row has {} of the header's {} fields; complete it", fields.size(), columns);
    }
    if (column_name(fields[audio_]) == audio_column) return "a second header; remove it";
    if (fields[audio_].empty()) return "the row names no audio file";
    if (!text_) return {};

    // Spreadsheets pad rows and headers alike with empty fields, which do not count. But if a column follows
    // the transcript, a longer row means that the transcript's end has moved into it.
    const auto named = [&](std::size_t i) { return i < columns && !header_.names[i].empty(); };
    bool stray = fields.size() > columns && named(*text_ + 1) && !fields[*text_ + 1].empty();
    for (std::size_t i = *text_ + 1; i < fields.size(); ++i)
      stray = stray || (!fields[i].empty() && !named(i));
    if (stray)
      return fmt::format("the row has more fields than the header; quote a transcript that holds '{}'",
                         header_.separator);
    return {};
  }

  Utterance utterance(std::vector<std::string>& fields, Index line) const {
    return {resolve(folder_, std::move(fields[audio_])), text_ ? std::move(fields[*text_]) : std::string(),
            line};
  }

  // Two stray quotes make one field of every row between them.
  bool swallowed_rows(const std::vector<std::string>& fields) const {
    const std::string extension = std::filesystem::path(fields[audio_]).extension().string();
    return !extension.empty() && std::ranges::any_of(fields, [&](const std::string& field) {
      return field.find(extension + header_.separator, field.find('\n')) != std::string::npos ||
             field.find(extension + '\n') != std::string::npos;
    });
  }

 private:
  std::filesystem::path folder_;
  const Header& header_;
  std::size_t audio_;
  std::optional<std::size_t> text_;
};

}  // namespace

std::string Manifest::describe(const SkippedRow& row) const {
  return fmt::format("{}:{}: {}", path.string(), row.line, row.reason);
}

Manifest read_manifest(const std::filesystem::path& path, Transcripts transcripts) {
  const std::string origin = path.string();
  const std::string text = read_text_file(path);
  const Header header = find_header(origin, text);
  const RowReader rows(path, header, transcripts);

  Manifest manifest{path};
  CsvReader csv(header.body, header.separator, origin, header.line + 1);
  for (std::vector<std::string> fields; csv.next(fields);) {
    if (std::ranges::all_of(fields, &std::string::empty)) continue;
    if (std::string fault = rows.fault(fields); !fault.empty()) {
      manifest.skipped.push_back({csv.line(), std::move(fault)});
      continue;
    }
    require(!rows.swallowed_rows(fields),
            "{}:{}: a quote here runs on into the rows below; close or remove it", origin, csv.line());
    manifest.utterances.push_back(rows.utterance(fields, csv.line()));
  }
  if (manifest.utterances.empty() && !manifest.skipped.empty())
    throw Error(manifest.describe(manifest.skipped[0]));
  require(!manifest.utterances.empty(), "{}: there are no rows under the header", origin);
  return manifest;
}

}  // namespace asr
