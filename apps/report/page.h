#pragma once

#include "evaluation.h"
#include "report/history.h"

namespace asr::app {

/// The section on an evaluation. It reads the worst rows' recordings again.
std::string evaluation_html(const std::string& name, const Evaluation& evaluation, Index worst);

/// Whether the file starts as `report_page` does.
bool is_report_page(const std::filesystem::path& path);

/// A page that has no script and loads nothing. `more` is HTML, to follow the curves.
std::string report_page(const std::string& title, const History& history, const std::string& more,
                        const std::string& settings);

}  // namespace asr::app
