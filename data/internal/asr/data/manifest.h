#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "asr/core/shape.h"
#include "asr/data/excerpt.h"

namespace asr {

/// The manifest file and line that a row was read from.
struct Place {
  Index file = 0;  ///< Index into `Manifest::files`.
  Index line = 0;  ///< Line number from 1, or 0 for an input that is not listed in any file.

  auto operator<=>(const Place&) const = default;
};

/// The properties of an audio clip that were found by decoding it.
struct Measurement {
  Index samples = 0;         ///< Length in samples, at the model's sample rate.
  std::uint64_t digest = 0;  ///< XXH3 hash of the decoded samples.
  int stored_rate = 0;
  int stored_channels = 0;
};

struct Utterance {
  std::string audio;  ///< Path of the audio file, absolute or relative to the working directory.
  std::string text;
  Place place;
  Excerpt excerpt;
  std::string id;  ///< The utterance id, or empty if the manifest gives none.
  Measurement measured;
  std::string speaker;  ///< Empty if the manifest does not say.
};

struct SkippedRow {
  Place place;
  std::string reason;
};

struct Manifest {
  std::string name;  ///< The manifest paths that the caller gave, joined for use in messages.
  /// The files that list the rows. One given folder can contribute several.
  std::vector<std::string> files;
  std::vector<Utterance> utterances;
  std::vector<SkippedRow> skipped;       ///< The rejected rows, sorted by file and line.
  std::vector<Index> first_files;        ///< For each given path, the index in `files` of its first file.
  std::vector<std::string> other_files;  ///< Auxiliary files that were also read, such as Kaldi's wav.scp.
  std::vector<std::string> notes;        ///< Notices for the user about how the manifest was interpreted.
  /// Maps an utterance id to the file and channel to write in CTM output, from Kaldi's reco2file_and_channel.
  std::map<std::string, std::pair<std::string, std::string>> ctm_names;

  /// Returns the index of the given manifest path that a row came from.
  Index source_of(Place place) const;
  /// Formats a row's location, such as "train.csv:5".
  std::string where(Place place) const;
  /// Formats a skipped row as its location (if a file lists it) and the reason.
  std::string describe(const SkippedRow& row) const;
};

/// The manifest columns that the caller needs. The others may be absent.
enum class Wanted : std::uint8_t { both, audio, text };

constexpr std::string_view every_split = "all";

/// Selects one split (train, dev, test...) from a manifest that has a `split` column.
struct SplitChoice {
  std::string name;
  bool is_named_by_user = false;  ///< True if the user named the split explicitly, as FILE:SPLIT.
};

/// Reads and concatenates manifests. Each path is a file or folder in a format that docs/data.md lists,
/// detected by content. A bad row is skipped. Throws if a fault could affect other rows, or if a manifest has
/// no rows. A path may end in ":SPLIT", which overrides `split`.
Manifest read_manifests(std::span<const std::string> paths, Wanted wanted = Wanted::both,
                        std::string_view split = every_split);
Manifest read_manifest(const std::string& path, Wanted wanted = Wanted::both,
                       std::string_view split = every_split);

/// True if the path is a manifest with transcripts, as opposed to plain text. Always false for a pipe, which
/// cannot be read twice; call `starts_manifest` on its first line instead.
bool is_manifest(const std::filesystem::path& path);
bool starts_manifest(std::string_view line);

}  // namespace asr
