#include "report/html.h"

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

std::string png_data_url(std::string_view png) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string url = "data:image/png;base64,";
  for (std::size_t at = 0; at < png.size(); at += 3) {
    const std::string_view three = png.substr(at, 3);
    unsigned bits = 0;
    for (std::size_t i = 0; i < 3; ++i)
      bits = (bits << 8U) | (i < three.size() ? static_cast<unsigned char>(three[i]) : 0U);
    for (std::size_t i = 0; i < 4; ++i)
      url += i <= three.size() ? digits[(bits >> (18 - (6 * i))) & 63U] : '=';
  }
  return url;
}

}  // namespace asr::app
