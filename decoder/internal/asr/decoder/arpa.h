#pragma once

// The ARPA text format of n-gram models.

#include <filesystem>

#include "asr/decoder/ngram_trie.h"

namespace asr {

/// Whether a text file has ARPA's data mark near its start.
bool looks_like_arpa(const std::filesystem::path& path);

/// Plain or gzip. A model without <unk> gives it a log10 probability of -100, as KenLM does.
NgramTrie read_arpa(const std::filesystem::path& path);

/// With gzip if the name ends in .gz.
void write_arpa(const NgramTrie& model, const std::filesystem::path& path);

}  // namespace asr
