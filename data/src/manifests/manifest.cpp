#include "asr/data/manifest.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/data/audio_names.h"
#include "manifests/readers.h"

namespace asr {
namespace {

namespace fs = std::filesystem;

void read_listing(const fs::path& path, Manifest& manifest, Wanted wanted, const SplitChoice& split) {
  Lookahead lines(path);
  require(!lines.first_text().empty(), "{}: the file is empty; list recordings in it", path.string());
  require(!lines.first_text().starts_with("version https://git-lfs"),
          "{}: is only a Git LFS pointer to the manifest; run git lfs pull", path.string());
  if (is_json(lines)) {
    read_json(lines, {manifest, path, wanted, split});
  } else if (is_ljspeech(lines)) {
    read_ljspeech(lines, {manifest, path, wanted, split});
  } else {
    read_table(lines, {manifest, path, wanted, split});
  }
}

void read_folder(const fs::path& folder, Manifest& manifest, Wanted wanted, const SplitChoice& split) {
  for (const char* name : {"train.tsv", "train.csv", "validated.tsv"}) {
    require(!fs::exists(folder / name), "{}: is a folder of manifests; give one of them, such as {}",
            folder.string(), (folder / name).string());
  }
  for (const char* name : {"metadata.csv", "metadata.jsonl"}) {
    if (!fs::is_regular_file(folder / name)) continue;
    read_listing(folder / name, manifest, wanted, split);
    return;
  }
  const std::vector<std::string> chapters = files_under(folder, &is_librispeech_chapter);
  for (const std::string& chapter : chapters) read_librispeech_chapter({manifest, chapter, wanted});
  if (!chapters.empty()) return;
  require(!is_folder(folder / "train"), "{}: is a folder of splits; give one of them, such as {}",
          folder.string(), (folder / "train").string());
  require(read_clip_and_text_pairs(folder, manifest, wanted),
          "{}: this folder has no metadata.csv, wav.scp or .trans.txt files, and no clip with a .txt file of "
          "the same "
          "name; give one that has, or a manifest file",
          folder.string());
}

void read_any(const fs::path& path, Manifest& manifest, Wanted wanted, const SplitChoice& split) {
  if (is_kaldi(path)) {
    read_kaldi(path, manifest, wanted);
  } else if (is_folder(path)) {
    read_folder(path, manifest, wanted, split);
  } else if (is_sample_database(path)) {
    read_sample_database({manifest, path, wanted});
  } else if (is_librispeech_chapter(path)) {
    read_librispeech_chapter({manifest, path, wanted});
  } else {
    read_listing(path, manifest, wanted, split);
  }
}

// Splits "corpus.tsv:dev" into a path and a split name, unless a file has that whole name.
std::pair<fs::path, SplitChoice> path_and_split(const std::string& given, std::string_view usual_split) {
  const std::size_t colon = given.rfind(':');
  std::error_code absent;
  if (colon == std::string::npos || fs::exists(given, absent) || !fs::exists(given.substr(0, colon), absent))
    return {given, {std::string(usual_split)}};
  return {given.substr(0, colon), {given.substr(colon + 1), true}};
}

}  // namespace

std::string Manifest::where(Place place) const {
  return fmt::format("{}:{}", files.at(place.file), place.line);
}

std::string Manifest::describe(const SkippedRow& row) const {
  return row.place.line > 0 || !files.empty() ? where(row.place) + ": " + row.reason : row.reason;
}

Index Manifest::source_of(Place place) const {
  return std::ranges::upper_bound(first_files, place.file) - first_files.begin() - 1;
}

Manifest read_manifests(std::span<const std::string> paths, Wanted wanted, std::string_view split) {
  Manifest manifest{fmt::format("{}", fmt::join(paths, ", "))};
  for (const std::string& path : paths) {
    const std::size_t kept = manifest.utterances.size();
    const std::size_t skipped = manifest.skipped.size();
    manifest.first_files.push_back(std::ssize(manifest.files));
    try {
      const auto [file, own_split] = path_and_split(path, split);
      read_any(file, manifest, wanted, own_split);
    } catch (const Error&) {
      // An audio file can arrive here by mistake, when it follows a list of manifests on a command line.
      require(!has_audio_extension(path),
              "{}: is named as a recording, where a manifest is wanted; list it in one", path);
      throw;
    }
    if (manifest.utterances.size() > kept) continue;
    require(manifest.skipped.size() > skipped, "{}: has no rows; list recordings in it", path);
    throw Error(manifest.describe(
        std::ranges::min(std::span(manifest.skipped).subspan(skipped), {}, &SkippedRow::place)));
  }
  std::ranges::stable_sort(manifest.skipped, {}, &SkippedRow::place);
  return manifest;
}

Manifest read_manifest(const std::string& path, Wanted wanted, std::string_view split) {
  return read_manifests({&path, 1}, wanted, split);
}

bool starts_manifest(std::string_view line) { return starts_json(line) || is_table_header(line, true); }

bool is_manifest(const fs::path& path) {
  if (path_and_split(path, every_split).second.is_named_by_user) return true;
  if (is_folder(path) || is_kaldi(path) || is_librispeech_chapter(path) || is_sample_database(path))
    return true;
  if (!fs::is_regular_file(path)) return false;
  const Lookahead lines(path);
  return is_json(lines) || (path.extension() == ".csv" && is_ljspeech(lines)) ||
         is_table_header(lines.first_text(), true) ||
         std::ranges::any_of(lines.head(),
                             [](const std::string& line) { return is_table_header(line, false); });
}

}  // namespace asr
