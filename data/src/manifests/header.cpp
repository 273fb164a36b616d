#include "manifests/header.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "asr/core/check.h"
#include "manifests/csv.h"

namespace asr {
namespace {

// Normalises a column name, so that "Wav Filename" and "wav-filename" both become wav_filename.
std::string column_name(std::string_view field) {
  std::string name;
  for (const unsigned char letter : field) {
    if (letter < 0x80) name += letter == ' ' || letter == '-' ? '_' : static_cast<char>(std::tolower(letter));
  }
  name.erase(name.find_last_not_of("_\t") + 1);
  return name.erase(0, name.find_first_not_of("_#\t"));
}

Header header_of(std::span<const std::string> fields, char separator, Index line) {
  Header header{.separator = separator, .names = std::vector<std::string>(fields.size()), .line = line};
  std::ranges::transform(fields, header.names.begin(), column_name);
  header.audio = header.find(audio_names);
  header.text = header.find(text_names);
  return header;
}

// Scores how likely a line is to be the header, and not a title that happens to contain column names. 0 means
// that it is not a header.
int likelihood(const Header& header) {
  const bool usual_separator = std::string_view(",\t;|").find(header.separator) != std::string_view::npos;
  const bool usual_name = header.has(audio_names[0]);
  const bool has_text = header.text != Header::absent;
  if (!usual_separator && !usual_name) return 0;
  if (header.audio == Header::absent) return has_text && header.names.size() > 1 ? 1 : 0;
  return 2 + (has_text ? 4 : 0) + (usual_name ? 2 : 0) + (usual_separator ? 1 : 0);
}

}  // namespace

Header Header::find_in(std::span<const std::string> lines) {
  constexpr std::size_t longest = 1U << 16U;
  Header best;
  std::vector<std::string> fields;
  for (Index i = 0; i < std::ssize(lines); ++i) {
    if (lines[i].size() > longest) continue;
    for (const char candidate : std::string_view(",\t;|:~^ ")) {
      if (candidate != ',' && lines[i].find(candidate) == std::string::npos) continue;
      CsvSplitter(candidate, CsvSplitter::Quoting::separators).split(lines[i], fields);
      Header header = header_of(fields, candidate, i + 1);
      if (likelihood(header) > likelihood(best)) best = std::move(header);
    }
  }
  return best;
}

std::size_t Header::find(std::span<const std::string_view> aliases) const {
  for (const std::string_view alias : aliases) {
    if (const auto found = std::ranges::find(names, alias); found != names.end())
      return found - names.begin();
  }
  return absent;
}

void Header::require_columns(const Rows& rows) const {
  require(!names.empty(), "{}:1: no header names the column {}; begin the file with the line {},{}",
          rows.name(), audio_names[0], audio_names[0], text_names[0]);
  const auto require_one = [&](std::size_t column, std::string_view usual_name) {
    require(column != absent, "{}:{}: there is no column {}, only {}; rename the right one", rows.name(),
            line, usual_name, fmt::format("{}", fmt::join(names, ", ")));
    require(std::ranges::count(names, names[column]) == 1, "{}:{}: two columns are named {}; rename one",
            rows.name(), line, names[column]);
  };
  if (rows.wants_audio()) require_one(audio, audio_names[0]);
  if (rows.wants_text()) require_one(text, text_names[0]);
}

bool Header::is_repeated_by(std::span<const std::string> fields, const std::string& file,
                            Index number) const {
  const std::size_t key = audio != absent ? audio : text;
  if (key >= fields.size() || fields[key].find('.') != std::string::npos) return false;
  const Header other = header_of(fields, separator, number);
  if (!other.has(names[key]) || (text != absent && other.text == absent)) return false;
  // This is an ordinary row whose transcript is a column name, such as "text".
  if (audio == absent && other.names != names) return false;
  require(other.audio == audio && other.text == text,
          "{}:{}: a second header, with its columns in another order; give the two files separately", file,
          number);
  return true;
}

// Prose can contain column names too, so a line without wav_filename counts as a header only if it has no
// spaces.
bool is_table_header(std::string_view line, bool first_line) {
  const std::string own(line.substr(0, 4096));
  const Header header = Header::find_in({&own, 1});
  return header.has(audio_names[0]) ||
         (first_line && header.text != Header::absent && own.find(' ') == std::string::npos);
}

}  // namespace asr
