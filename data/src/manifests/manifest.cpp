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

void read_folder(const fs::path& folder, Manifest& manifest, Wanted wanted) {
  for (const char* name : {"train.tsv", "train.csv", "validated.tsv"}) {
    require(!fs::exists(folder / name), "{}: is a folder of manifests; give one of them, such as {}",
            folder.string(), (folder / name).string());
  }
  const std::vector<std::string> chapters = files_under(folder, &is_librispeech_chapter);
  require(
      !chapters.empty(),
      "{}: this folder has neither Kaldi's wav.scp nor LibriSpeech's .trans.txt files; give one that has, or "
      "a manifest file",
      folder.string());
  for (const std::string& chapter : chapters) read_librispeech_chapter({manifest, chapter, wanted});
}

void read_any(const fs::path& path, Manifest& manifest, Wanted wanted) {
  if (is_kaldi(path)) {
    read_kaldi(path, manifest, wanted);
  } else if (is_folder(path)) {
    read_folder(path, manifest, wanted);
  } else if (is_sample_database(path)) {
    read_sample_database({manifest, path, wanted});
  } else if (is_librispeech_chapter(path)) {
    read_librispeech_chapter({manifest, path, wanted});
  } else {
    Lookahead lines(path);
    require(!lines.first_text().empty(), "{}: the file is empty; list recordings in it", path.string());
    require(!lines.first_text().starts_with("version https://git-lfs"),
            "{}: is only a Git LFS pointer to the manifest; run git lfs pull", path.string());
    if (is_json(lines)) {
      read_json(lines, {manifest, path, wanted});
    } else {
      read_table(lines, {manifest, path, wanted});
    }
  }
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

Manifest read_manifests(std::span<const std::string> paths, Wanted wanted) {
  Manifest manifest{fmt::format("{}", fmt::join(paths, ", "))};
  for (const std::string& path : paths) {
    const std::size_t kept = manifest.utterances.size();
    const std::size_t skipped = manifest.skipped.size();
    manifest.first_files.push_back(std::ssize(manifest.files));
    try {
      read_any(path, manifest, wanted);
    } catch (const Error&) {
      // An option that takes several manifests also takes a recording that follows them.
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

Manifest read_manifest(const std::string& path, Wanted wanted) { return read_manifests({&path, 1}, wanted); }

bool starts_manifest(std::string_view line) { return starts_json(line) || is_table_header(line, true); }

bool is_manifest(const fs::path& path) {
  if (is_folder(path) || is_kaldi(path) || is_librispeech_chapter(path) || is_sample_database(path))
    return true;
  if (!fs::is_regular_file(path)) return false;
  const Lookahead lines(path);
  return is_json(lines) || is_table_header(lines.first_text(), true) ||
         std::ranges::any_of(lines.head(),
                             [](const std::string& line) { return is_table_header(line, false); });
}

}  // namespace asr
