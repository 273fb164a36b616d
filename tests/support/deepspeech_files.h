#pragma once

// Writers of DeepSpeech's files, for the cases that the shared ones do not have.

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

/// Random weights, under their names in a checkpoint.
StoredArrays deepspeech_weights(Index hidden, Index labels);

/// A checkpoint's list of tensors, without the table round it, and its data file.
struct CheckpointParts {
  std::string entries;
  std::string data;
};
CheckpointParts checkpoint_parts(const StoredArrays& arrays);
std::string index_table(const std::string& entries);
/// NAME/train-7.* and the pointer to them. Returns the folder.
std::string write_checkpoint(const Scratch& folder, const std::string& name, const StoredArrays& arrays);

/// A .pb, or a .pbmm.
std::string frozen_graph(const StoredArrays& arrays, std::span<const std::string> labels, bool mapped);

/// Each row is a recording's bytes and a transcript.
std::string sample_database(std::span<const std::pair<std::string, std::string>> rows);
/// 16 kHz, as a sample database frames it.
std::string bare_opus(std::span<const float> samples);

}  // namespace asr::test
