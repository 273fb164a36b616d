#include "terminal/progress.h"

#include <fmt/format.h>

#include <cmath>
#include <iostream>

#include "asr/core/terminal.h"
#include "asr/core/units.h"
#include "terminal/console.h"
#include "terminal/progress_bar.h"

namespace asr::app {
namespace {

std::string pace_of(const StepReport& report) {
  return fmt::format("{:.{}f} audio s/s  wait {:.0f}%  {} left", report.audio_seconds_per_second,
                     report.audio_seconds_per_second < 10 ? 1 : 0, 100 * report.data_wait,
                     format_duration(report.seconds_left));
}

}  // namespace

ProgressDisplay::ProgressDisplay(Style style)
    : style_(style), terminal_(style == Style::automatic && can_redraw()) {}

ProgressDisplay::~ProgressDisplay() { erase_bar(); }

DownloadObserver ProgressDisplay::download_progress() {
  return style_ == Style::none ? DownloadObserver{.note = print_note} : download_display(terminal_);
}

void ProgressDisplay::note(std::string_view message) {
  erase_bar();
  print_note(message);
}

void ProgressDisplay::started() { since_shown_.lap(); }

void ProgressDisplay::stepped(const StepReport& report) {
  latest_ = report;
  if (style_ == Style::none) return;
  if (terminal_ ? bar_shown_ && since_shown_.seconds() < 0.1 : since_shown_.seconds() < 30) return;
  since_shown_.lap();
  const std::string before = fmt::format("epoch {} ", report.epoch);
  const std::string after =
      fmt::format("{}/{}  loss {:.2f}  {}", report.batch, report.batches, report.loss, pace_of(report));
  if (terminal_) {
    std::cerr << "\r" + with_bar(before, after, report.batch, report.batches) + "\x1B[K";
    bar_shown_ = true;
  } else {
    print_note(before + " " + after);
  }
}

void ProgressDisplay::validated(const EpochMetrics& metrics, bool best) {
  if (style_ == Style::none) return;
  const std::string dev = std::isnan(metrics.dev_loss)
                              ? ""
                              : fmt::format("  dev loss {:.2f}  dev WER {:.1f}%{}", metrics.dev_loss,
                                            100 * metrics.dev_wer, best ? " (best)" : "");
  note(fmt::format("epoch {}  loss {:.2f}{}  {}", metrics.epoch, metrics.train_loss, dev,
                   latest_.batches > 0 ? pace_of(latest_) : ""));
  for (const SetMetrics& set : metrics.sets)
    note(fmt::format("  {}{}: loss {:.2f}  WER {:.1f}%", set.name, set.watched ? " (watched)" : "", set.loss,
                     100 * set.wer));
  since_shown_.lap();
}

void ProgressDisplay::scored_start(const EpochMetrics& metrics) {
  if (style_ != Style::none)
    note(fmt::format("before training  dev loss {:.2f}  dev WER {:.1f}%", metrics.dev_loss,
                     100 * metrics.dev_wer));
}

// This runs on another thread than the one that draws the bar, so it only moves to a new line.
void ProgressDisplay::aborting(const Error& error) {
  if (stderr_is_terminal()) std::cerr << '\n';
  print_error(describe(error));
}

void ProgressDisplay::erase_bar() {
  if (std::exchange(bar_shown_, false)) std::cerr << "\r\x1B[K";
}

}  // namespace asr::app
