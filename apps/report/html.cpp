#include "report/html.h"

#include "asr/core/base64.h"

#include "asr/core/utf8.h"
#include "terminal/console.h"

namespace asr::app {

std::string escaped(std::string_view text) {
  std::string html;
  for (const char byte : as_utf8(printable(text))) {
    if (std::string_view("&<>\"'").find(byte) == std::string_view::npos) {
      html += byte;
    } else {
      html += "&#" + std::to_string(byte) + ";";
    }
  }
  return html;
}

std::string png_data_url(std::string_view png) { return "data:image/png;base64," + to_base64(png); }

}  // namespace asr::app
