#include "output/output_guard.h"

#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/output_file.h"

namespace asr::app {
namespace {

// The path "-" means standard input, which may be redirected from a file.
FileIdentity identity_of(const std::filesystem::path& path) {
  return file_identity(path == "-" ? standard_input_path() : path.string()).value_or(FileIdentity());
}

}  // namespace

void OutputGuard::define(Options& options, bool& force) {
  options.flag("--force", force, "Overwrite existing output files; an input file is never overwritten");
}

void OutputGuard::add_input(const std::filesystem::path& path) {
  inputs_.push_back(path);
  std::error_code not_a_folder;
  for (const std::filesystem::path& entry : std::filesystem::directory_iterator(path, not_a_folder))
    inputs_.push_back(entry);
  identities_.clear();
}

bool OutputGuard::is_input(const std::filesystem::path& path) const {
  if (identities_.empty()) {
    const auto add = [&](const std::filesystem::path& input) { identities_.push_back(identity_of(input)); };
    std::ranges::for_each(inputs_, add);
    for (const Manifest* manifest : manifests_) {
      std::ranges::for_each(manifest->files, add);
      std::ranges::for_each(manifest->other_files, add);
      std::ranges::for_each(manifest->utterances, add, &Utterance::audio);
    }
    std::ranges::sort(identities_);
  }
  return std::ranges::binary_search(identities_, identity_of(path));
}

void OutputGuard::check(const std::filesystem::path& output, Existing existing) const {
  if (is_standard_output(output)) return;
  if (std::error_code absent; std::filesystem::is_regular_file(output, absent)) {
    if (is_input(output))
      throw UsageError(output.string() +
                       ": is an input, which the output would overwrite; write another file");
    require(force_ || existing == Existing::regenerated || std::filesystem::is_empty(output, absent),
            "{}: exists already; write another file, or add --force to replace it", output.string());
  }
  if (output.has_parent_path()) make_folder(output.parent_path());
  require_replaceable(output);
}

}  // namespace asr::app
