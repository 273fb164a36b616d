#pragma once

// A line on standard error that is drawn over itself.

#include <string>

#include "asr/importers/download.h"

namespace asr::app {

bool can_redraw();
/// The bar takes what the text leaves of the terminal's width: a line that wrapped could not be redrawn.
std::string with_bar(const std::string& before, const std::string& after, std::int64_t done,
                     std::int64_t total);

/// Shows a large download: as a bar if it may `redraw`, and else as a line now and then.
DownloadObserver download_display(bool redraw = can_redraw());

}  // namespace asr::app
