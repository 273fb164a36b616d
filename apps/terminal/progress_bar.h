#pragma once

// Progress bars, which are redrawn in place on standard error.

#include <string>

#include "asr/importers/download.h"

namespace asr::app {

/// Returns whether standard error is a terminal on which a line can be redrawn.
bool can_redraw();
/// Returns a line with a progress bar between two texts. The bar shrinks to fit the terminal's width, because
/// a line that wrapped could not be redrawn.
std::string with_bar(const std::string& before, const std::string& after, std::int64_t done,
                     std::int64_t total);

/// Shows the progress of large downloads: as a bar if `redraw` is true, and otherwise as an occasional line.
DownloadObserver download_display(bool redraw = can_redraw());

}  // namespace asr::app
