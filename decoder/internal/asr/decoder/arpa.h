#pragma once

// Reading and writing n-gram language models in the ARPA text format.

#include <filesystem>

#include "asr/decoder/ngram_trie.h"

namespace asr {

/// True if a text file has ARPA's data marker within its first 1,000 lines.
bool looks_like_arpa(const std::filesystem::path& path);

/// Reads an ARPA file, plain or gzip. If it has no <unk>, that word gets a log10 probability of -100, as in
/// KenLM.
NgramTrie read_arpa(const std::filesystem::path& path);

/// Writes an ARPA file, compressed with gzip if the name ends in .gz.
void write_arpa(const NgramTrie& model, const std::filesystem::path& path);

}  // namespace asr
