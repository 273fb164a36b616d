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

/// Where a row was read.
struct Place {
  Index file = 0;  ///< Among its manifest's `files`.
  Index line = 0;  ///< 0 for an input that no file lists.

  auto operator<=>(const Place&) const = default;
};

/// What decoding a clip showed.
struct Measurement {
  Index samples = 0;         ///< At the model's rate.
  std::uint64_t digest = 0;  ///< Of those.
  int stored_rate = 0;
  int stored_channels = 0;
};

struct Utterance {
  std::string audio;  ///< A path that opens from the working folder.
  std::string text;
  Place place;
  Excerpt excerpt;
  std::string id;  ///< If the manifest gives one.
  Measurement measured;
};

struct SkippedRow {
  Place place;
  std::string reason;
};

struct Manifest {
  std::string name;                ///< The paths that were given, for messages.
  std::vector<std::string> files;  ///< A folder has several.
  std::vector<Utterance> utterances;
  std::vector<SkippedRow> skipped;       ///< In the order of their places.
  std::vector<Index> first_files;        ///< Of each path that was given.
  std::vector<std::string> other_files;  ///< That were read for its rows, such as Kaldi's wav.scp.
  std::vector<std::string> notes;        ///< What a user should be told of how it was read.
  /// For CTM, the file and the channel that Kaldi's reco2file_and_channel gives an utterance id.
  std::map<std::string, std::pair<std::string, std::string>> ctm_names;

  /// Which of the given paths a row came from.
  Index source_of(Place place) const;
  /// "train.csv:5".
  std::string where(Place place) const;
  /// That, if a file lists the row, and the reason.
  std::string describe(const SkippedRow& row) const;
};

/// The columns that a reader needs. Others may be absent.
enum class Wanted : std::uint8_t { both, audio, text };

constexpr std::string_view every_split = "all";

/// Which rows to take from a file whose column `split` holds several.
struct SplitChoice {
  std::string name;
  bool is_named_by_user = false;  ///< As FILE:SPLIT.
};

/// The rows of files and folders of any kinds that docs/data.md lists, told apart by content. A faulty row is
/// skipped; a fault that puts other rows in doubt, or a manifest with no rows, is an error. A path may end in
/// ":SPLIT", which overrides `split`.
Manifest read_manifests(std::span<const std::string> paths, Wanted wanted = Wanted::both,
                        std::string_view split = every_split);
Manifest read_manifest(const std::string& path, Wanted wanted = Wanted::both,
                       std::string_view split = every_split);

/// Whether something is a manifest with transcripts, and not prose. False for a pipe, which cannot be looked
/// at twice; ask about its first line instead.
bool is_manifest(const std::filesystem::path& path);
bool starts_manifest(std::string_view line);

}  // namespace asr
