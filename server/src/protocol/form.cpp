#include "protocol/form.h"

#include "asr/core/parse.h"
#include "protocol/message.h"

namespace asr::server {
namespace {

constexpr std::string_view line_end = "\r\n";

Refusal malformed_form(const std::string& problem) {
  return {400, "invalid_form",
          "the multipart body " + problem + "; send it again, as curl -F file=@FILE does"};
}

// Removes and returns the text before the separator, and removes that too.
std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + separator.size(), text.size()));
  return taken;
}

// The value of a header's parameter, as in `form-data; name="file"`. It is empty if there is none.
std::string parameter_of(std::string_view header, std::string_view wanted) {
  take_until(header, ";");
  while (!header.empty()) {
    const std::string name = ascii_lower_case(trimmed(take_until(header, "=")));
    header = trimmed(header);
    std::string value;
    if (header.starts_with('"')) {
      std::size_t at = 1;
      for (; at < header.size() && header[at] != '"'; ++at)
        value += header[header.substr(at).starts_with("\\\"") ? ++at : at];
      header.remove_prefix(at);
      take_until(header, ";");
    } else {
      value = trimmed(take_until(header, ";"));
    }
    if (name == wanted) return value;
  }
  return {};
}

FormField parse_field(std::string_view part) {
  constexpr std::size_t max_header_bytes = 8192;
  const std::size_t headers_end = part.substr(0, max_header_bytes).find("\r\n\r\n");
  if (headers_end == std::string_view::npos) throw malformed_form("has a part whose headers do not end");
  FormField field{.value = part.substr(headers_end + 4)};
  for (std::string_view headers = part.substr(0, headers_end); !headers.empty();) {
    std::string_view line = take_until(headers, line_end);
    if (ascii_lower_case(take_until(line, ":")) != "content-disposition") continue;
    field.name = parameter_of(line, "name");
    field.file_name = parameter_of(line, "filename");
  }
  if (field.name.empty()) throw malformed_form("has a part with no name");
  return field;
}

}  // namespace

std::string form_boundary(std::string_view content_type) {
  constexpr std::size_t longest = 200;
  std::string boundary = parameter_of(content_type, "boundary");
  if (!ascii_lower_case(content_type).starts_with("multipart/form-data") || boundary.empty() ||
      boundary.size() > longest) {
    throw Refusal(
        400, "invalid_form",
        "the body must be multipart/form-data, with a boundary; send it as curl -F file=@FILE does");
  }
  return boundary;
}

std::vector<FormField> parse_form(std::string_view body, const std::string& boundary) {
  constexpr std::size_t max_fields = 2000;
  const std::string delimiter = "\r\n--" + boundary;
  const std::string_view opening = std::string_view(delimiter).substr(line_end.size());
  take_until(body, body.starts_with(opening) ? opening : delimiter);
  std::vector<FormField> fields;
  while (!body.starts_with("--")) {
    const std::size_t end = body.find(delimiter);
    if (end == std::string_view::npos) throw malformed_form("is cut short, or lacks its closing boundary");
    if (fields.size() == max_fields) throw malformed_form("has over 2000 fields");
    fields.push_back(parse_field(body.substr(0, end)));
    body.remove_prefix(end + delimiter.size());
  }
  return fields;
}

}  // namespace asr::server
