#pragma once

// The text normalisers that Whisper's paper and the Open ASR Leaderboard apply before they count errors.
// Published WERs compare only if the text is the same, so these keep the originals' oddities: "ninth" is not
// read as a number, and "1.5" becomes "one.5". Both return words with single spaces between them.

#include <string>
#include <string_view>
#include <unordered_map>

namespace asr {

/// Maps a British spelling to the American one.
using SpellingTable = std::unordered_map<std::string, std::string>;

/// Whisper's basic normaliser: lower case and NFKC, without bracketed text, symbols, punctuation or any
/// combining mark that NFKC leaves.
std::string normalize_basic(std::string_view text);

/// Whisper's English normaliser. It also drops accents and fillers, expands contractions and titles, writes
/// numbers in digits, and applies the spelling table.
std::string normalize_english(std::string_view text, const SpellingTable& spellings);

}  // namespace asr
