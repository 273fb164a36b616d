#pragma once

// Reads shared/inputs/expected.tsv, which lists unusual input files and how each must be handled.

#include <algorithm>
#include <cctype>
#include <sstream>

#include "asr/core/file.h"
#include "support/files.h"

namespace asr::test {

inline std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

struct ExpectedCase {
  std::string path;
  std::string outcome;
  std::string must_name;
  std::string same_as;
  std::string note;

  std::string file() const { return shared("inputs/" + path); }

  /// Returns whether an error message mentions everything in `must_name`. Semicolons separate its required
  /// parts, and bars separate a part's alternatives. A word inside the file's path does not count.
  bool is_named_by(std::string message) const {
    const auto in_lower_case = [](std::string text) {
      for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
      return text;
    };
    const std::string name = std::filesystem::path(path).filename().string();
    const bool names_file = message.find(name) != std::string::npos;
    for (const std::string& own : {file(), name}) {
      for (std::size_t at = 0; (at = message.find(own)) != std::string::npos;) message.erase(at, own.size());
    }
    return std::ranges::all_of(split(must_name, ';'), [&](const std::string& part) {
      const auto found = [&](const std::string& word) {
        return in_lower_case(message).find(in_lower_case(word)) != std::string::npos;
      };
      return part == "-" || (part == name ? names_file : std::ranges::any_of(split(part, '|'), found));
    });
  }
};

/// Returns the cases whose paths start with `prefix`.
inline std::vector<ExpectedCase> expected_cases(const std::string& prefix) {
  std::vector<ExpectedCase> cases;
  for (const std::string& line : split(read_file(shared("inputs/expected.tsv")), '\n')) {
    const std::vector<std::string> row = split(line, '\t');
    if (line.starts_with(prefix) && row.at(0) != "path")
      cases.push_back({row[0], row.at(1), row.at(2), row.at(3), row.at(4)});
  }
  return cases;
}

}  // namespace asr::test
