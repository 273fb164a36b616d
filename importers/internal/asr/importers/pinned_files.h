#pragma once

// What asr fetches from the Hugging Face hub without being given a name. Each is pinned to a commit, so that
// results do not change when its repository does.

#include <string_view>

#include "asr/data/whisper_normalizers.h"
#include "asr/importers/download.h"

namespace asr {

/// The model that is used when none is named, with what a user should know before it is downloaded.
namespace default_model {

constexpr std::string_view name = "nvidia/parakeet-tdt-0.6b-v3@541d1f99c6b0c3cd0b11a95167540bb8edefd82b";
constexpr std::string_view size = "2.5 GB";
constexpr std::string_view licence = "CC-BY-4.0";
constexpr std::string_view languages =
    "25 languages: Bulgarian, Croatian, Czech, Danish, Dutch, English, Estonian, Finnish, French, German, "
    "Greek, Hungarian, Italian, Latvian, Lithuanian, Maltese, Polish, Portuguese, Romanian, Russian, Slovak, "
    "Slovenian, Spanish, Swedish and Ukrainian";

/// Whether its weights are in the hub's cache. It makes no request.
bool is_cached();

}  // namespace default_model

/// The repository whose normalizer.json is the spelling table of Whisper's English normaliser.
constexpr std::string_view spelling_table_source =
    "openai/whisper-tiny@169d4a4341b33bc18d8881c4b69c2e104e1cc0af";

/// Reads that table from the hub's cache, and downloads it first if necessary. Throws if it cannot be had.
SpellingTable fetch_spelling_table(const DownloadObserver& observer);

}  // namespace asr
