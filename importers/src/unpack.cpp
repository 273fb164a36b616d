#include "unpack.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <cstring>

#include "asr/core/check.h"
#include "asr/core/limits.h"
#include "asr/core/shared_library.h"
#include "asr/models/safetensors.h"

namespace asr {
namespace {

// libarchive is loaded on first use, because it depends on libxml2 and ICU, which would slow every program
// start and add 30 MB to a self-contained build.
struct LibArchive {
  static SharedLibrary open(const std::string& file_name) {
    std::string reason;
    // The second is the wheel's copy.
    for (const char* name : {"libarchive.so.13", "libasr_archive.so"}) {
      if (const auto loaded = SharedLibrary::load(name, reason)) return *loaded;
    }
    fail(ErrorKind::unsupported,
         "{}: cannot be read without libarchive ({}); install the package libarchive13", file_name, reason);
  }

  SharedLibrary library;
  ASR_IMPORT(archive_read_new);
  ASR_IMPORT(archive_read_free);
  ASR_IMPORT(archive_read_support_filter_gzip);
  ASR_IMPORT(archive_read_support_format_tar);
  ASR_IMPORT(archive_read_support_format_zip_seekable);
  ASR_IMPORT(archive_read_set_format_option);
  ASR_IMPORT(archive_read_open_memory);
  ASR_IMPORT(archive_read_next_header);
  ASR_IMPORT(archive_read_data_block);
  ASR_IMPORT(archive_error_string);
  ASR_IMPORT(archive_entry_pathname);
  ASR_IMPORT(archive_entry_filetype);
  ASR_IMPORT(archive_entry_size);
};

const LibArchive& libarchive(const std::string& file_name) {
  static const LibArchive loaded{LibArchive::open(file_name)};
  return loaded;
}

class ArchiveReader {
 public:
  ArchiveReader(std::string name, MappedFile file) : name_(std::move(name)), file_(std::move(file)) {
    if (!handle_) throw std::bad_alloc();
  }

  ArchiveFiles read_zip() {
    check(api_->archive_read_support_format_zip_seekable(handle_.get()));
    check(api_->archive_read_set_format_option(handle_.get(), "zip", "ignorecrc32", "1"));
    return read_files();
  }

  ArchiveFiles read_tar() {
    // A libarchive without zlib would start a gzip process. It says so with a warning, which fails here.
    check(api_->archive_read_support_filter_gzip(handle_.get()));
    check(api_->archive_read_support_format_tar(handle_.get()));
    return read_files();
  }

 private:
  static constexpr std::size_t most_entries = 100'000;
  // Weights hardly compress, so only a decompression bomb grows by more than this.
  static constexpr std::size_t most_growth = 16;

  void check(int status) const {
    if (status == ARCHIVE_OK) return;
    const char* reason = api_->archive_error_string(handle_.get());
    fail_damaged(name_, reason != nullptr ? ascii_excerpt(reason) : "it is not a complete archive");
  }

  ArchiveFiles read_files() {
    check(api_->archive_read_open_memory(handle_.get(), file_.data.get(), file_.size));
    ArchiveFiles files;
    for (std::size_t count = 0;; ++count) {
      archive_entry* entry = nullptr;
      const int status = api_->archive_read_next_header(handle_.get(), &entry);
      if (status == ARCHIVE_EOF) return files;
      // A warning is about metadata, such as a name that the locale cannot spell.
      if (status != ARCHIVE_WARN) check(status);
      if (count == most_entries) fail_damaged(name_, fmt::format("it lists over {} files", most_entries));
      const char* spelling = api_->archive_entry_pathname(entry);
      if (api_->archive_entry_filetype(entry) != AE_IFREG) continue;
      std::string path = spelling != nullptr ? spelling : "";
      if (path.starts_with("./")) path.erase(0, 2);
      files[path] = read_contents(static_cast<std::size_t>(api_->archive_entry_size(entry)));
    }
  }

  // The next bytes of the current file, which must start at `offset`.
  std::string_view read_block(std::size_t offset) {
    const void* bytes = nullptr;
    std::size_t size = 0;
    la_int64_t actual_offset = 0;
    while (size == 0) check(api_->archive_read_data_block(handle_.get(), &bytes, &size, &actual_offset));
    if (static_cast<std::size_t>(actual_offset) != offset) fail_damaged(name_, "a file in it has holes");
    return {static_cast<const char*>(bytes), size};
  }

  MappedFile read_contents(std::size_t size) {
    if (size == 0) return {};
    require(size <= bytes_left_,
            "{}: would unpack to over {} times its size, which no model's weights do; copy it again", name_,
            most_growth);
    bytes_left_ -= size;
    std::string_view block = read_block(0);
    // libarchive hands out uncompressed data in place.
    const std::size_t start =
        reinterpret_cast<std::uintptr_t>(block.data()) - reinterpret_cast<std::uintptr_t>(file_.data.get());
    if (block.size() == size && start < file_.size) return {{file_.data, file_.data.get() + start}, size};

    const MappedFile copy = allocate_bytes(size);
    for (std::size_t done = 0;; block = read_block(done)) {
      if (block.size() > size - done) fail_damaged(name_, "a file in it is longer than its header says");
      std::memcpy(copy.data.get() + done, block.data(), block.size());
      done += block.size();
      if (done == size) return copy;
    }
  }

  std::string name_;
  MappedFile file_;
  std::size_t bytes_left_ = (most_growth * file_.size) + limits::small_file_bytes;
  const LibArchive* api_ = &libarchive(name_);
  std::unique_ptr<archive, int (*)(archive*)> handle_{api_->archive_read_new(), api_->archive_read_free};
};

}  // namespace

ArchiveFiles unpack_zip(const std::string& name, const MappedFile& archive) {
  return ArchiveReader(name, archive).read_zip();
}

ArchiveFiles unpack_tar(const std::string& name, const MappedFile& archive) {
  return ArchiveReader(name, archive).read_tar();
}

MappedFile allocate_bytes(std::size_t size) {
  return {{static_cast<char*>(::operator new(size)), [](char* bytes) { ::operator delete(bytes); }}, size};
}

std::string ascii_excerpt(std::string_view text) {
  std::string result(text.substr(0, 120));
  std::ranges::replace_if(result, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
  return result;
}

}  // namespace asr
