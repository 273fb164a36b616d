#include "asr/core/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

namespace asr {

bool stderr_is_terminal() { return isatty(STDERR_FILENO) != 0; }

std::optional<int> terminal_columns() {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return std::nullopt;
  return size.ws_col;
}

}  // namespace asr
