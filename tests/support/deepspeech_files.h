#pragma once

// Writes files in DeepSpeech's formats, for cases that the real files in ../shared do not cover.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "asr/core/shape.h"
#include "support/files.h"

namespace asr::test {

struct StoredArray {
  std::vector<Index> shape;
  std::vector<float> values;
};
using StoredArrays = std::map<std::string, StoredArray>;

/// Returns random DeepSpeech weights, keyed by their names in a TensorFlow checkpoint.
StoredArrays deepspeech_weights(Index hidden, Index labels);

/// The contents of a TensorFlow checkpoint: the index's tensor entries, without the table that wraps them,
/// and the bytes of the data file.
struct CheckpointParts {
  std::string entries;
  std::string data;
};
CheckpointParts checkpoint_parts(const StoredArrays& arrays);
std::string index_table(const std::string& entries);
/// Writes the checkpoint NAME/train-7.* and the file that points to it. Returns the checkpoint's folder.
std::string write_checkpoint(const Scratch& folder, const std::string& name, const StoredArrays& arrays);

/// Returns the bytes of an exported DeepSpeech graph: a .pbmm file if `mapped` is true, and otherwise a .pb.
std::string frozen_graph(const StoredArrays& arrays, std::span<const std::string> labels, bool mapped);

/// Returns a DeepSpeech sample database (.sdb). Each row is a recording's bytes and its transcript.
std::string sample_database(std::span<const std::pair<std::string, std::string>> rows);
/// Encodes 16 kHz audio as Opus packets with no Ogg container, framed as in a DeepSpeech sample database.
std::string bare_opus(std::span<const float> samples);

}  // namespace asr::test
