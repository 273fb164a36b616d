#pragma once

// Lays out the text of --help, in the same way for every version of CLI11.

#include <string>
#include <vector>

namespace asr::app {

/// The contents of one command's --help.
struct HelpPage {
  struct Entry {
    std::string group;  ///< The heading under which the entry is listed.
    std::string name;   ///< An option with its placeholder, such as "--out DIR", or a subcommand's name.
    std::string description;
  };

  std::string summary;
  std::string usage;
  std::vector<Entry> entries;
  std::string example;  ///< A shell command, or an empty string.
  std::string footer;   ///< A closing paragraph, or an empty string.
};

/// Formats a page in at most 100 columns. The groups appear in the order of their first entries.
std::string format_help(const HelpPage& page);

}  // namespace asr::app
