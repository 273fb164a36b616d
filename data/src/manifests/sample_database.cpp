// Reads DeepSpeech's sample database (.sdb). The format is big-endian: a magic string, a JSON schema with its
// 64-bit size, the total size and count of the records, and the records. Each record, and each column in it,
// starts with a 32-bit size.

#include <nlohmann/json.hpp>

#include "asr/core/check.h"
#include "asr/core/utf8.h"
#include "audio/byte_range.h"
#include "manifests/readers.h"

namespace asr {
namespace {

constexpr std::string_view database_magic = "SAMPLEDB";

// Returns the kind of content in each column, such as "speech" or "transcript".
std::vector<std::string> read_schema(std::string_view text, const std::string& name) {
  std::vector<std::string> contents;
  try {
    const nlohmann::json header = nlohmann::json::parse(text);
    for (const nlohmann::json& column : header.at("schema")) contents.push_back(column.at("content"));
  } catch (const nlohmann::json::exception&) {
    fail("{}: its schema is damaged; copy or build it again", name);
  }
  return contents;
}

// Reads one record into `row`. Returns false if the column sizes do not add up to the record's size.
bool read_record(ByteRange file, Index at, Index end, std::span<const std::string> contents, Utterance& row) {
  for (const std::string& content : contents) {
    const Index size = file.big_endian(at, 4);
    if (content == "speech") row.excerpt.stored_at = at;
    if (content == "transcript" && size > WindowedFile::window) return false;
    if (content == "transcript") row.text = file.view(at + 4, size);
    at += 4 + size;
  }
  return at == end && end <= file.size();
}

}  // namespace

bool is_sample_database(const std::filesystem::path& path) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return false;
  return WindowedFile(path).view(0, database_magic.size()) == database_magic;
}

void read_sample_database(Rows rows) {
  WindowedFile opened(rows.name());
  const ByteRange file(opened);
  const Index schema_bytes = file.big_endian(12, 4);
  const std::vector<std::string> contents =
      read_schema(file.view(16, std::min(schema_bytes, WindowedFile::window)), rows.name());
  const auto require_column = [&](std::string_view content) {
    require(std::ranges::count(contents, content) > 0, "{}: has no {} column; build it again, with one",
            rows.name(), content);
  };
  require_column("speech");
  if (rows.wants_text()) require_column("transcript");

  const std::string stem = std::filesystem::path(rows.name()).stem().string();
  const Index count = file.big_endian(16 + schema_bytes + 12, 4);
  for (Index record = 1, at = 16 + schema_bytes + 16; record <= count; ++record) {
    const Index end = at + 4 + file.big_endian(at, 4);
    Utterance row{.audio = rows.name(), .id = fmt::format("{}_{}", stem, record)};
    const bool whole = read_record(file, at + 4, end, contents, row);
    opened.require_no_read_error();
    require(whole, "{}: is cut short or damaged in record {} of {}; copy or build it again", rows.name(),
            record, count);
    if (as_utf8(row.text) == row.text) {
      rows.add(record, std::move(row));
    } else {
      rows.skip(record, "the transcript is not UTF-8; build the file again");
    }
    at = end;
  }
}

}  // namespace asr
