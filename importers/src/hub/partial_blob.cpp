#include "hub/partial_blob.h"

#include <algorithm>
#include <array>
#include <fstream>

#include "asr/core/mapped_file.h"
#include "asr/core/output_file.h"
#include "hub/digest.h"

namespace asr::hub {
namespace {

constexpr std::string_view partial_ending = ".incomplete";

std::uintmax_t size_or_zero(const std::filesystem::path& path) {
  std::error_code gone;
  const std::uintmax_t size = std::filesystem::file_size(path, gone);
  return gone ? 0 : size;
}

}  // namespace

PartialBlob::PartialBlob(std::filesystem::path blob)
    : blob_(std::move(blob)),
      path_(blob_.string() + unique_temporary_name() + std::string(partial_ending)),
      file_(path_, File::Mode::create_new) {
  const std::vector<std::filesystem::path> earlier = all_partial_files();
  if (earlier.empty()) return;
  std::ifstream longest(std::ranges::max(earlier, {}, size_or_zero), std::ios::binary);
  for (std::array<char, 1U << 16U> block{}; longest.read(block.data(), block.size()).gcount() > 0;)
    append({block.data(), static_cast<std::size_t>(longest.gcount())});
  // A partial file that has not grown for an hour has been abandoned, so it is deleted.
  for (std::error_code gone; const std::filesystem::path& other : earlier) {
    const auto age = std::filesystem::file_time_type::clock::now() - std::chrono::hours(1);
    if (std::filesystem::last_write_time(other, gone) < age) std::filesystem::remove(other, gone);
  }
}

PartialBlob::~PartialBlob() {
  std::error_code ignored;
  if (size_ > 0 && !std::filesystem::exists(blob_, ignored))
    std::filesystem::rename(path_, blob_.string() + std::string(partial_ending), ignored);
  std::filesystem::remove(path_, ignored);
}

std::vector<std::filesystem::path> PartialBlob::all_partial_files() const {
  std::vector<std::filesystem::path> files;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(blob_.parent_path())) {
    if (file != path_ && file.native().starts_with(blob_.native()) && file.native().ends_with(partial_ending))
      files.push_back(file);
  }
  return files;
}

void PartialBlob::append(std::string_view bytes) {
  file_.write(bytes);
  size_ += std::ssize(bytes);
}

void PartialBlob::clear() {
  file_.truncate();
  size_ = 0;
}

bool PartialBlob::commit() {
  // A process that finishes the same blob first deletes this partial file, which is then no error.
  try {
    if (!has_digest(map_file(path_).bytes(), blob_.filename().string())) return false;
    file_.sync();
    std::filesystem::rename(path_, blob_);
  } catch (const std::exception&) {
    if (!std::filesystem::exists(blob_)) throw;
  }
  for (std::error_code gone; const std::filesystem::path& other : all_partial_files())
    std::filesystem::remove(other, gone);
  return true;
}

}  // namespace asr::hub
