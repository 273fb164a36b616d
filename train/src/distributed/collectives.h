#pragma once

// Collective operations that keep the replicas' copies of the weights and the data identical.

#include <span>

#include "asr/core/function_ref.h"
#include "asr/data/manifest.h"
#include "asr/layers/parameters.h"
#include "asr/train/communicator.h"

namespace asr {

/// Overwrites the tensors on every replica with those of rank 0.
void broadcast_tensors(Context& ctx, Communicator& peers, std::span<const Parameter> tensors);

/// Returns the first rank whose `parts` differ from those of rank 0, or 0 if all ranks agree.
int first_to_differ(Communicator& peers, std::span<const std::string_view> parts);
/// Returns the first rank whose f32 `values` differ from those of rank 0, or 0 if all ranks agree.
int first_to_differ(Context& ctx, Communicator& peers, const Tensor& values);

/// Returns the strings of every replica, concatenated in rank order.
std::vector<std::string> all_gather_lists(Communicator& peers, std::span<const std::string> own);

/// Records the result of `measure` in each utterance, and skips those for which it throws an Error. The
/// replicas divide the utterances among them, and all receive every result.
void measure_together(Manifest& corpus, Communicator& peers, int threads,
                      FunctionRef<Measurement(const Utterance&)> measure);

}  // namespace asr
