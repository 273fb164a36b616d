#include "output/output_journal.h"

#include <fmt/ranges.h>

#include <fstream>
#include <set>

#include "asr/core/checksum.h"

namespace asr::app {

// The journal has one line for each write. If an output appears several times, its last line applies.
OutputJournal::OutputJournal(const std::filesystem::path& folder) : path_(folder / ".asr-journal") {
  std::ifstream lines(path_);
  for (std::string line; std::getline(lines, line);) {
    if (const std::size_t space = line.find(' '); space != std::string::npos)
      sources_[line.substr(0, space)] = line.substr(space + 1);
  }
}

bool OutputJournal::has(const std::string& name, std::string_view source) const {
  const auto found = sources_.find(checksum_of(name));
  return found != sources_.end() && found->second == checksum_of(source);
}

void OutputJournal::add(const std::string& name, std::string_view source) {
  if (!file_) file_.emplace(path_, File::Mode::append);
  file_->write(fmt::format("{} {}\n", checksum_of(name), sources_[checksum_of(name)] = checksum_of(source)));
}

std::string file_stamp(const std::filesystem::path& path) {
  std::error_code absent;
  std::set<std::string> stamps;
  const auto add = [&](const std::filesystem::path& file) {
    if (!std::filesystem::is_regular_file(file, absent)) return;
    stamps.insert(fmt::format("{} {} {}", std::filesystem::canonical(file, absent).string(),
                              std::filesystem::file_size(file, absent),
                              std::filesystem::last_write_time(file, absent).time_since_epoch().count()));
  };
  add(path);
  for (const std::filesystem::path& entry : std::filesystem::directory_iterator(path, absent)) add(entry);
  return fmt::format("{}", fmt::join(stamps, "\n"));
}

}  // namespace asr::app
