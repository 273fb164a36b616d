// Reads Kaldi data directories: wav.scp, text and optionally segments. Each line of those files starts with
// an id.

#include <algorithm>
#include <cstring>
#include <deque>
#include <memory_resource>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/core/words.h"
#include "manifests/converter_command.h"
#include "manifests/readers.h"

namespace asr {
namespace {

namespace fs = std::filesystem;

// One file of a Kaldi data directory, indexed by id. It is stored compactly, because three of them are in
// memory alongside the manifest's rows.
class Table {
 public:
  struct Entry {
    std::string_view id;
    std::string_view value;
    Index line;
    // The number of another line with the same id, or 0. The first line stays usable only if the duplicates
    // agree with it.
    Index twin = 0;
    bool used = false;
  };

  explicit Table(const fs::path& path) : name_(path.string()) {
    TextLines lines(path);
    while (const std::optional<std::string_view> line = lines.next()) {
      const auto [id, value] = split_first_word(keep(*line));
      if (!id.empty()) by_id_.push_back(&entries_.emplace_back(Entry{id, value, lines.number()}));
    }
    if (!std::ranges::is_sorted(by_id_, {}, &Entry::id)) std::ranges::stable_sort(by_id_, {}, &Entry::id);
    Entry* first = nullptr;
    for (Entry* entry : by_id_) {
      if (first == nullptr || first->id != entry->id) first = entry;
      if (first != entry) entry->twin = first->line;
      if (first->value != entry->value) first->twin = entry->line;
    }
  }

  const std::string& name() const { return name_; }
  const std::deque<Entry>& entries() const { return entries_; }

  std::string_view value_or_empty(std::string_view id) const {
    const auto found = std::ranges::lower_bound(by_id_, id, {}, &Entry::id);
    return found != by_id_.end() && (*found)->id == id ? (*found)->value : "";
  }

  // Returns the entry for an id, and marks it as used. Throws if the id is missing or ambiguous.
  const Entry& take(std::string_view id) {
    const auto found = std::ranges::lower_bound(by_id_, id, {}, &Entry::id);
    require(found != by_id_.end() && (*found)->id == id, "{} is not in {}; add it there", id, name_);
    (*found)->used = true;
    require_alone(**found);
    return **found;
  }
  void require_alone(const Entry& entry) const {
    require(entry.twin == 0, "{} is in {} twice, on lines {} and {}; remove one", entry.id, name_,
            std::min(entry.line, entry.twin), std::max(entry.line, entry.twin));
  }

 private:
  std::string_view keep(std::string_view line) {
    if (line.empty()) return {};
    return {static_cast<const char*>(std::memcpy(text_.allocate(line.size(), 1), line.data(), line.size())),
            line.size()};
  }

  std::string name_;
  std::pmr::monotonic_buffer_resource text_;
  std::deque<Entry> entries_;  // The entries, in the order of the file's lines.
  std::vector<Entry*> by_id_;
};

class Directory {
 public:
  explicit Directory(const fs::path& folder) : recordings_(folder / "wav.scp") {
    if (fs::exists(folder / "segments")) segments_.emplace(folder / "segments");
    if (!fs::exists(folder / "reco2file_and_channel")) return;
    for (const Table table(folder / "reco2file_and_channel"); const Table::Entry& entry : table.entries())
      ctm_names_.emplace(entry.id, split_first_word(entry.value));
  }

  Table& utterances() { return segments_ ? *segments_ : recordings_; }

  void find_audio(Utterance& utterance, Manifest& manifest) {
    const Table::Entry& own = utterances().take(utterance.id);
    const std::vector<std::string_view> fields =
        segments_ ? words_of(own.value) : std::vector<std::string_view>();
    require(!segments_ || fields.size() == 3 || fields.size() == 4,
            "{}:{}: has {} fields; give the utterance, the recording, the start and the end",
            utterances().name(), own.line, fields.size() + 1);
    const Table::Entry& recording = segments_ ? recordings_.take(fields[0]) : own;
    utterance.audio = recording.value;
    if (const auto name = ctm_names_.find(recording.id); name != ctm_names_.end())
      manifest.ctm_names.emplace(utterance.id, name->second);
    if (recording.value.ends_with('|')) {
      require(read_converter_command(recording.value, utterance), ErrorKind::unsupported,
              "{}:{}: is a command, which is never run; run it yourself, and name the file that it writes",
              recordings_.name(), recording.line);
    }
    if (segments_) take_times(fields, utterance.excerpt);
  }

 private:
  static void take_times(std::span<const std::string_view> fields, Excerpt& excerpt) {
    excerpt.start = to_number(fields[1]);
    if (const double end = to_number(fields[2]); end != -1) excerpt.end = end;
    if (fields.size() == 3) return;
    require(fields[3].size() == 1 && fields[3][0] >= '0' && fields[3][0] <= '9',
            "its segment's channel is {}; give a number from 0", fields[3]);
    if (excerpt.channel == 0) excerpt.channel = fields[3][0] - '0' + 1;
  }

  Table recordings_;
  std::optional<Table> segments_;
  // Maps a recording id to its file and channel in CTM output.
  std::map<std::string, std::pair<std::string, std::string>, std::less<>> ctm_names_;
};

}  // namespace

bool is_kaldi(const fs::path& path) {
  const fs::path name = path.filename();
  const bool table = name == "wav.scp" || name == "text" || name == "segments";
  std::error_code absent;
  return fs::exists((is_folder(path) ? path : path.parent_path()) / "wav.scp", absent) &&
         (table || is_folder(path));
}

void read_kaldi(const fs::path& path, Manifest& manifest, Wanted wanted) {
  const fs::path folder = is_folder(path) ? path : path.parent_path();
  std::optional<Directory> audio;
  std::optional<Table> text;
  if (wanted != Wanted::text) audio.emplace(folder);
  const Table& listed =
      audio && wanted == Wanted::audio ? audio->utterances() : text.emplace(folder / "text");

  std::optional<Table> speakers;
  if (std::error_code absent; wanted == Wanted::both && fs::is_regular_file(folder / "utt2spk", absent))
    speakers.emplace(folder / "utt2spk");

  manifest.utterances.reserve(manifest.utterances.size() + listed.entries().size());
  for (const char* table : {"wav.scp", "text", "segments"})
    manifest.other_files.push_back((folder / table).string());
  Rows rows(manifest, listed.name(), wanted);
  for (const Table::Entry& entry : listed.entries()) {
    rows.require_fit(entry.line, entry.value.size());
    Utterance utterance{.text = std::string(text ? entry.value : ""), .id = std::string(entry.id)};
    if (speakers) utterance.speaker = speakers->value_or_empty(entry.id);
    try {
      if (audio) audio->find_audio(utterance, manifest);
      listed.require_alone(entry);
      rows.add(entry.line, std::move(utterance));
    } catch (const Error& error) {
      rows.skip(entry.line, error.what());
    }
  }
  // Kaldi's relative paths start from the recipe's directory, which is two levels above data/NAME.
  rows.finish(std::array<fs::path, 4>{folder, folder / "../..", "", folder / ".."});
  if (!audio || !text) return;

  Rows untranscribed(manifest, audio->utterances().name(), wanted);
  for (const Table::Entry& entry : audio->utterances().entries()) {
    if (!entry.used && (entry.twin == 0 || entry.twin > entry.line))
      untranscribed.skip(entry.line,
                         fmt::format("{} is not in {}; add its transcript there", entry.id, text->name()));
  }
}

}  // namespace asr
