#include "terminal/progress_bar.h"

#include <fmt/format.h>

#include <cstdlib>
#include <memory>

#include "asr/core/shape.h"
#include "asr/core/stopwatch.h"
#include "asr/core/terminal.h"
#include "asr/core/units.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

class DownloadDisplay {
 public:
  explicit DownloadDisplay(bool redraw) : redraw_(redraw) {}
  DownloadDisplay(const DownloadDisplay&) = delete;
  DownloadDisplay& operator=(const DownloadDisplay&) = delete;
  ~DownloadDisplay() { erase_status_line(); }

  void show(const Download& download) {
    constexpr std::int64_t worth_showing = 1 << 20;
    if (download.total_bytes < worth_showing) return;
    const std::string total = format_bytes(download.total_bytes);
    if (download.name != name_) print_note(fmt::format("downloading {}, {}", name_ = download.name, total));
    if (download.bytes == download.total_bytes) erase_status_line();
    if (download.bytes == download.total_bytes || since_shown_.seconds() < (redraw_ ? 0.1 : 10)) return;
    since_shown_.lap();
    const std::string figures = fmt::format("{} of {}", format_bytes(download.bytes), total);
    if (redraw_) {
      show_status_line(with_bar("", figures, download.bytes, download.total_bytes));
    } else {
      print_note(figures);
    }
  }

 private:
  bool redraw_;
  std::string name_;
  Stopwatch since_shown_;
};

}  // namespace

bool can_redraw() {
  const char* kind = std::getenv("TERM");
  return stderr_is_terminal() && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::string with_bar(const std::string& before, const std::string& after, std::int64_t done,
                     std::int64_t total) {
  const Index columns = terminal_columns().value_or(80) - 1;
  const Index width = std::min<Index>(30, columns - std::ssize(before) - std::ssize(after) - 3);
  if (width < 5) return (before + after).substr(0, columns);
  return fmt::format("{}[{:<{}}] {}", before, std::string(width * done / total, '#'), width, after);
}

DownloadObserver download_display(bool redraw) {
  const auto display = std::make_shared<DownloadDisplay>(redraw);
  return {[display](const Download& download) { display->show(download); }, print_note};
}

}  // namespace asr::app
