#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace asr::server {

struct FormField {
  std::string name;
  std::string file_name;   ///< Empty unless the client gave one.
  std::string_view value;  ///< A view of the request's body.
};

/// Returns the boundary of a multipart/form-data body (RFC 7578). Throws a `Refusal` for any other type.
std::string form_boundary(std::string_view content_type);

/// Splits a body into its fields. Throws a `Refusal` if it is malformed or cut short.
std::vector<FormField> parse_form(std::string_view body, const std::string& boundary);

}  // namespace asr::server
