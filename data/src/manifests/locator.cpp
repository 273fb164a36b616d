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

// "C:\clips\a.wav", or "\\server\share\a.wav".
bool is_windows_absolute(std::string_view path) {
  const bool drive = path.size() > 2 && std::isalpha(static_cast<unsigned char>(path[0])) != 0 &&
                     path[1] == ':' && (path[2] == '\\' || path[2] == '/');
  return drive || path.starts_with("\\\\");
}

std::string joined(const std::string& folder, std::string_view path) {
  if (path.starts_with('/') || (folder.empty() && path != "-")) return std::string(path);
  return (folder.empty() ? "." : folder) + (folder.ends_with('/') ? "" : "/") + std::string(path);
}

// Finds names as Windows and macOS do: in any case, and with accents composed or not.
class LooseNames {
 public:
  std::optional<std::string> find(const std::string& path) {
    std::string found = path.starts_with('/') ? "/" : "";
    for (std::size_t at = 0, end = 0; at < path.size(); at = end + 1) {
      end = std::min(path.find('/', at), path.size());
      if (end == at) continue;
      const std::string_view name = std::string_view(path).substr(at, end - at);
      // Only the folder that lacks a name is listed.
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
  using Listing = std::unordered_map<std::string, std::string>;  // empty where two names fold alike

  static std::string folded(std::string_view name) {
    try {
      return TextRules().in_case(to_nfc(name), TextRules::Case::lower);
    } catch (const Error&) {
      return std::string(name);  // it is not UTF-8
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

// Where paths start. A Windows path from a drive or a server first loses `dropped` leading parts.
struct Anchor {
  std::string base;
  int dropped = 1;

  std::string spell(std::string path) const {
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
  std::optional<std::string> find(const Anchor& anchor, const std::string& written) {
    std::string spelt = anchor.spell(written);
    if (path_exists(spelt)) return spelt;
    // Here a backslash may be part of a name.
    std::string path = joined(anchor.base, written);
    if (path != spelt && path_exists(path)) return path;
    // Common Voice's first release, and LibriSpeech, leave the extension out.
    if (spelt.find('.', spelt.rfind('/') + 1) == std::string::npos) {
      for (const char* extension : {".mp3", ".flac", ".wav", ".opus", ".ogg"}) {
        if (path = spelt + extension; path_exists(path)) return path;
      }
    }
    return names_.find(spelt);
  }

  // The first that finds any of `sample`.
  std::optional<Anchor> choose(std::span<const Anchor> anchors, std::span<const std::string> sample) {
    for (const Anchor& anchor : anchors) {
      if (std::ranges::any_of(sample,
                              [&](const std::string& path) { return find(anchor, path).has_value(); }))
        return anchor;
    }
    return std::nullopt;
  }

 private:
  LooseNames names_;
};

// Spread over the manifest.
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

// The leading parts that all the paths share, from 1 for the drive. To drop more could make two files one.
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

// WSL's mount of the drive; then the longest end of the path that is found, as when a corpus was copied here.
std::vector<Anchor> windows_anchors(const std::string& example, int deepest,
                                    std::span<const fs::path> bases) {
  std::vector<Anchor> anchors;
  if (example[1] == ':')
    anchors.push_back(
        {std::string("/mnt/") + static_cast<char>(std::tolower(static_cast<unsigned char>(example[0])))});
  for (int dropped = 1; dropped <= deepest; ++dropped) {
    for (const fs::path& base : bases) anchors.push_back({base.string(), dropped});
  }
  return anchors;
}

}  // namespace

void locate_audio(std::span<Utterance> utterances, std::span<const fs::path> bases) {
  Locator locator;
  std::vector<Anchor> anchors(bases.size());
  std::ranges::transform(bases, anchors.begin(), [](const fs::path& base) { return Anchor{base.string()}; });
  const Anchor usual = locator.choose(anchors, sample_of(utterances, false)).value_or(anchors.front());
  const std::vector<std::string> sample = sample_of(utterances, true);
  const std::optional<Anchor> moved =
      sample.empty()
          ? std::nullopt
          : locator.choose(windows_anchors(sample.front(), common_depth(utterances, sample.front()), bases),
                           sample);

  for (Utterance& utterance : utterances) {
    const bool windows = is_windows_absolute(utterance.audio);
    if (windows && !moved) continue;
    const Anchor& anchor = windows && moved ? *moved : usual;
    std::optional<std::string> found = locator.find(anchor, utterance.audio);
    utterance.audio = found ? std::move(*found) : anchor.spell(utterance.audio);
  }
}

}  // namespace asr
