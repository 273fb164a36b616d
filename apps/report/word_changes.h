#pragma once

#include "asr/inference/evaluation.h"

namespace asr::app {

/// Returns the HTML section that lists the words which fine-tuning has mended and broken. The two evaluations
/// are of the same manifest, by the starting model and by the trained one.
std::string word_changes_html(const Evaluation& before, const Evaluation& after);

}  // namespace asr::app
