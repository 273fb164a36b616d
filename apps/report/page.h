#pragma once

#include "asr/inference/evaluation.h"
#include "report/history.h"

namespace asr::app {

/// Returns the HTML section that shows the `worst` utterances with the most errors. It reads their audio
/// again, to draw spectrograms.
std::string evaluation_html(const std::string& name, const Evaluation& evaluation, Index worst);

/// Returns whether a file is an earlier report, which is recognised by its first bytes.
bool is_report_page(const std::filesystem::path& path);

/// Returns a self-contained HTML page, with no scripts or external resources. `more` is HTML that is placed
/// after the charts.
std::string report_page(const std::string& title, const History& history, const std::string& more,
                        const std::string& settings);

}  // namespace asr::app
