#include "terminal/profile_table.h"

#include <fmt/format.h>

#include "terminal/console.h"

namespace asr::app {

void print_profile(const Profile::Summary& summary, std::string_view title) {
  const Profile::Row& whole = summary.steps;
  if (whole.calls == 0) return;
  const auto steps = static_cast<double>(whole.calls);
  const auto print = [&](const Profile::Row& row, std::string_view name, bool with_calls) {
    std::string line = fmt::format("{:<22}{:>10.2f}{:>7.1f}%", name, 1000 * row.seconds / steps,
                                   100 * row.seconds / whole.seconds);
    if (with_calls) line += fmt::format("{:>8.1f}", static_cast<double>(row.calls) / steps);
    if (row.product_seconds > 0) {
      line += fmt::format("{:>{}.1f}%{:>9.0f}", 100 * row.product_seconds / row.seconds, with_calls ? 12 : 20,
                          1e-9 * row.product_flops / row.product_seconds);
    }
    print_note(line);
  };

  print_note(fmt::format("{:<22}{:>10}{:>8}{:>8}{}", title, "ms", "share", "calls",
                         whole.product_seconds > 0 ? "    in matmul  GFLOP/s" : ""));
  Profile::Row between{.seconds = whole.seconds};
  for (const Profile::Row& row : summary.spans) {
    print(row, row.name, true);
    between.seconds -= row.seconds;
  }
  print(between, "other", false);
  print(whole, "total", false);
}

}  // namespace asr::app
