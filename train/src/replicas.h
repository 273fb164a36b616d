#pragma once

// Keeping alike what every tower has a copy of.

#include <span>

#include "asr/core/function_ref.h"
#include "asr/data/manifest.h"
#include "asr/layers/parameters.h"
#include "asr/train/communicator.h"

namespace asr {

/// Gives every tower the leader's values.
void copy_from_leader(Context& ctx, Communicator& peers, std::span<const Parameter> tensors);

/// The first rank whose `parts` are not the leader's, or 0.
int first_to_differ(Communicator& peers, std::span<const std::string_view> parts);

/// Every tower's strings, in rank order.
std::vector<std::string> gather_lists(Communicator& peers, std::span<const std::string> own);

/// Skips each utterance for which `measure` throws an Error, and records what it finds of the rest. Each is
/// measured by one tower, and all are told.
void measure_together(Manifest& corpus, Communicator& peers, int threads,
                      FunctionRef<Measurement(const Utterance&)> measure);

}  // namespace asr
