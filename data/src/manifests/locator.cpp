#include "manifests/locator.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <optional>
#include <unordered_map>

#include "asr/core/error.h"
#include "asr/core/file.h"
#include "asr/data/text.h"

namespace asr {
namespace {

namespace fs = std::filesystem;

// True for a path such as "C:\clips\a.wav" or "\\server\share\a.wav".
bool is_windows_absolute(std::string_view path) {
  const bool drive = path.size() > 2 && std::isalpha(static_cast<unsigned char>(path[0])) != 0 &&
                     path[1] == ':' && (path[2] == '\\' || path[2] == '/');
  return drive || path.starts_with("\\\\");
}

std::string joined(const std::string& folder, std::string_view path) {
  if (path.starts_with('/') || (folder.empty() && path != "-")) return std::string(path);
  return (folder.empty() ? "." : folder) + (folder.ends_with('/') ? "" : "/") + std::string(path);
}

// Finds files as Windows and macOS do: ignoring letter case and Unicode normalisation form.
class CaseInsensitiveFinder {
 public:
  std::optional<std::string> find(const std::string& path) {
    std::string found = path.starts_with('/') ? "/" : "";
    for (std::size_t at = 0, end = 0; at < path.size(); at = end + 1) {
      end = std::min(path.find('/', at), path.size());
      if (end == at) continue;
      const std::string_view name = std::string_view(path).substr(at, end - at);
      // A folder that exists under its exact name is used as it is, which avoids listing its parent.
      if (end < path.size() && is_known_folder(joined(found, name))) {
        found = joined(found, name);
        continue;
      }
      const Listing& listing = listing_of(found);
      const auto entry = listing.find(folded(name));
      if (entry == listing.end() || entry->second.empty()) return std::nullopt;
      found = joined(found, entry->second);
    }
    return found;
  }

 private:
  // Maps a case-folded name to the real name, or to an empty string if two files fold to the same name.
  using Listing = std::unordered_map<std::string, std::string>;

  static std::string folded(std::string_view name) {
    try {
      return TextRules().in_case(to_nfc(name), TextRules::Case::lower);
    } catch (const Error&) {
      return std::string(name);  // A name that is not valid UTF-8 must match exactly.
    }
  }

  bool is_known_folder(const std::string& path) {
    const auto [entry, fresh] = folders_.try_emplace(path);
    if (fresh) entry->second = path_exists(path);
    return entry->second;
  }

  const Listing& listing_of(const std::string& folder) {
    const auto [listing, fresh] = listings_.try_emplace(folder);
    if (!fresh) return listing->second;
    std::error_code error;
    for (fs::directory_iterator file(folder.empty() ? "." : folder, error);
         !error && file != fs::directory_iterator(); file.increment(error)) {
      const std::string name = file->path().filename().string();
      const auto [entry, alone] = listing->second.try_emplace(folded(name), name);
      if (!alone) entry->second.clear();
    }
    return listing->second;
  }

  std::unordered_map<std::string, bool> folders_;
  std::unordered_map<std::string, Listing> listings_;
};

// A base folder for resolving audio paths. An absolute Windows path first loses `dropped` leading components.
struct PathBase {
  std::string base;
  int dropped = 1;

  std::string resolve(std::string path) const {
    const bool windows = is_windows_absolute(path);
    std::ranges::replace(path, '\\', '/');
    const char* home = path.starts_with("~/") ? std::getenv("HOME") : nullptr;
    if (home != nullptr) return joined(home, path.substr(2));
    if (!windows) return joined(base, std::string_view(path).substr(path.starts_with("./") ? 2 : 0));
    path.erase(0, path.find_first_not_of('/'));
    for (int i = 0; i < dropped; ++i) path.erase(0, path.find('/') + 1);
    return joined(base, path);
  }
};

class Locator {
 public:
  std::optional<std::string> find(const PathBase& base_folder, const std::string& written) {
    std::string resolved = base_folder.resolve(written);
    if (path_exists(resolved)) return resolved;
    // Try the path as it was written too, since a backslash can be part of a file name outside Windows.
    std::string path = joined(base_folder.base, written);
    if (path != resolved && path_exists(path)) return path;
    // LibriSpeech and the first release of Common Voice omit the file extension.
    if (resolved.find('.', resolved.rfind('/') + 1) == std::string::npos) {
      for (const char* extension : {".mp3", ".flac", ".wav", ".opus", ".ogg"}) {
        if (path = resolved + extension; path_exists(path)) return path;
      }
    }
    return names_.find(resolved);
  }

  // Returns the first base under which any path in `sample` is found.
  std::optional<PathBase> choose(std::span<const PathBase> candidates, std::span<const std::string> sample) {
    for (const PathBase& base_folder : candidates) {
      if (std::ranges::any_of(sample,
                              [&](const std::string& path) { return find(base_folder, path).has_value(); }))
        return base_folder;
    }
    return std::nullopt;
  }

 private:
  CaseInsensitiveFinder names_;
};

// Returns up to 64 paths, spread evenly over the manifest: absolute Windows paths if `windows`, and otherwise
// relative paths.
std::vector<std::string> sample_of(std::span<const Utterance> utterances, bool windows) {
  constexpr std::size_t most = 64;
  std::vector<const std::string*> all;
  for (const Utterance& utterance : utterances) {
    const std::string& path = utterance.audio;
    if (!path.starts_with('/') && !path.starts_with("~/") && is_windows_absolute(path) == windows)
      all.push_back(&path);
  }
  std::vector<std::string> sample;
  for (std::size_t i = 0; i < all.size(); i += (all.size() / most) + 1) sample.push_back(*all[i]);
  return sample;
}

// Returns how many leading components all the Windows paths share, counting the drive. Dropping more could
// make two different files resolve to the same path.
int common_depth(std::span<const Utterance> utterances, std::string_view example) {
  const auto is_separator = [](char byte) { return byte == '\\' || byte == '/'; };
  const auto alike = [&](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b) ||
           (is_separator(static_cast<char>(a)) && is_separator(static_cast<char>(b)));
  };
  const std::size_t server_mark = example.starts_with('\\') ? 2 : 0;
  for (const Utterance& utterance : utterances) {
    if (is_windows_absolute(utterance.audio))
      example =
          example.substr(0, std::ranges::mismatch(example, utterance.audio, alike).in1 - example.begin());
  }
  constexpr std::ptrdiff_t deepest = 32;
  const auto parts =
      std::ranges::count_if(example.substr(std::min(server_mark, example.size())), is_separator);
  return static_cast<int>(std::clamp<std::ptrdiff_t>(parts, 1, deepest));
}

// Returns the bases to try for absolute Windows paths: WSL's mount of the drive, and then ever shorter tails
// of the path under each base, for a corpus that was copied from Windows.
std::vector<PathBase> windows_bases(const std::string& example, int deepest,
                                    std::span<const fs::path> bases) {
  std::vector<PathBase> candidates;
  if (example[1] == ':')
    candidates.push_back(
        {std::string("/mnt/") + static_cast<char>(std::tolower(static_cast<unsigned char>(example[0])))});
  for (int dropped = 1; dropped <= deepest; ++dropped) {
    for (const fs::path& base : bases) candidates.push_back({base.string(), dropped});
  }
  return candidates;
}

}  // namespace

void locate_audio(std::span<Utterance> utterances, std::span<const fs::path> bases) {
  Locator locator;
  std::vector<PathBase> candidates(bases.size());
  std::ranges::transform(bases, candidates.begin(),
                         [](const fs::path& base) { return PathBase{base.string()}; });
  const PathBase usual =
      locator.choose(candidates, sample_of(utterances, false)).value_or(candidates.front());
  const std::vector<std::string> sample = sample_of(utterances, true);
  const std::optional<PathBase> moved =
      sample.empty()
          ? std::nullopt
          : locator.choose(windows_bases(sample.front(), common_depth(utterances, sample.front()), bases),
                           sample);

  for (Utterance& utterance : utterances) {
    const bool windows = is_windows_absolute(utterance.audio);
    if (windows && !moved) continue;
    const PathBase& base_folder = windows && moved ? *moved : usual;
    std::optional<std::string> found = locator.find(base_folder, utterance.audio);
    utterance.audio = found ? std::move(*found) : base_folder.resolve(utterance.audio);
  }
}

}  // namespace asr
