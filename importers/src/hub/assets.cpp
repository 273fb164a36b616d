#include "hub/assets.h"

#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/output_file.h"
#include "hub/digest.h"
#include "hub/environment.h"
#include "hub/http.h"
#include "unpack.h"

namespace asr::hub {

std::filesystem::path assets_folder() {
  return path_setting({"HF_ASSETS_CACHE"}, home_folder() / "assets") / "asr";
}

std::filesystem::path Asset::path() const { return assets_folder() / url.substr(url.rfind('/') + 1); }

MappedFile Asset::fetch(const DownloadObserver& observer) const {
  const std::filesystem::path cached = path();
  if (std::error_code unreadable; std::filesystem::exists(cached, unreadable)) {
    MappedFile contents = map_file(cached);
    if (has_digest(contents.bytes(), sha256)) return contents;
  }
  require(!is_offline(), ErrorKind::not_found,
          "{}: is absent or damaged; unset HF_HUB_OFFLINE to download it", cached.string());
  if (observer.note) observer.note(fmt::format("downloading {} to {}", url, cached.parent_path().string()));

  MappedFile contents = allocate_bytes(bytes);
  std::fill_n(contents.data.get(), bytes, 0);
  // The hub's token is not for this host.
  const Response response =
      get({.url = url, .certificates = certificates()}, 0, [&](std::int64_t offset, std::string_view piece) {
        require(offset + std::ssize(piece) <= bytes, ErrorKind::network, "{}: is too long; check any proxy",
                url);
        std::ranges::copy(piece, contents.data.get() + offset);
      });
  require(response.failure.empty() && response.status == 200, ErrorKind::network,
          "{}: could not be fetched ({}); try again later", url,
          response.failure.empty() ? fmt::format("status {}", response.status) : response.failure);
  require(has_digest(contents.bytes(), sha256), ErrorKind::network,
          "{}: its checksum is wrong; check any proxy", url);
  try {
    make_folder(cached.parent_path());
    replace_file(cached, contents.bytes());
  } catch (const Error& error) {
    if (observer.note) observer.note(fmt::format("it will be downloaded again next time: {}", error.what()));
  }
  return contents;
}

}  // namespace asr::hub
