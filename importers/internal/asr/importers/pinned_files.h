#pragma once

// What asr fetches from the Hugging Face hub without being given a name. Each is pinned to a commit, so that
// results do not change when its repository does.

#include <array>
#include <string_view>

#include "asr/data/whisper_normalizers.h"
#include "asr/importers/download.h"

namespace asr {

/// A model that is used when none is named, with what a user should know before it is downloaded.
struct DefaultModel {
  std::string_view name;
  std::string_view maker;
  std::string_view size;
  std::string_view licence;

  std::string_view name_without_commit() const { return name.substr(0, name.find('@')); }
  /// Whether its weights are in the hub's cache. It makes no request.
  bool is_cached() const;
};

inline constexpr DefaultModel default_model{
    "nvidia/parakeet-tdt-0.6b-v3@541d1f99c6b0c3cd0b11a95167540bb8edefd82b", "NVIDIA", "2.5 GB", "CC-BY-4.0"};
constexpr std::array<std::string_view, 25> default_model_languages{
    "Bulgarian",  "Croatian", "Czech",   "Danish",     "Dutch",     "English", "Estonian",
    "Finnish",    "French",   "German",  "Greek",      "Hungarian", "Italian", "Latvian",
    "Lithuanian", "Maltese",  "Polish",  "Portuguese", "Romanian",  "Russian", "Slovak",
    "Slovenian",  "Spanish",  "Swedish", "Ukrainian"};
/// For another language, or a prompt.
inline constexpr DefaultModel default_whisper{
    "openai/whisper-large-v3-turbo@41f01f3fe87f28c78e2fbf8b568835947dd65ed9", "OpenAI", "1.6 GB", "MIT"};
/// Turbo was not trained to translate.
inline constexpr DefaultModel default_translator{
    "openai/whisper-small@973afd24965f72e36ca33b3055d56a652f456b4d", "OpenAI", "1.0 GB", "Apache-2.0"};

/// The one of those three that has this name, or null.
const DefaultModel* find_default_model(std::string_view name);

/// The repository whose normalizer.json is the spelling table of Whisper's English normaliser.
constexpr std::string_view spelling_table_source =
    "openai/whisper-tiny@169d4a4341b33bc18d8881c4b69c2e104e1cc0af";

/// Reads that table from the hub's cache, and downloads it first if necessary. Throws if it cannot be had.
SpellingTable fetch_spelling_table(const DownloadObserver& observer);

}  // namespace asr
