#include <sndfile.h>

#include <array>
#include <charconv>
#include <mutex>

#include "audio/audio_decoder.h"
#include "audio/sndfile_lock.h"

namespace asr {
namespace {

// Returns the integer that follows `label` and any spaces in the text, or 0 if there is none.
Index number_after(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) return 0;
  text.remove_prefix(std::min(text.find_first_not_of(' ', at + label.size()), text.size()));
  Index number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

// Detects a truncated file. libsndfile accepts one, and only its log shows it, with a line such as
// "data : 32000 (should be 11956)".
bool log_reports_missing_bytes(SNDFILE* handle) {
  // These log lines give the size of the samples in big-endian WAV and AU, and of the whole file in W64 and
  // RF64.
  constexpr std::array labels{"\ndata :", "Data Size   :", "riff :", "Riff size :"};
  // Programs that write to a pipe leave a dummy size of about 2 or 4 GiB.
  constexpr Index placeholder = 0x7F000000;
  std::array<char, 4096> log{};
  sf_command(handle, SFC_GET_LOG_INFO, log.data(), log.size() - 1);
  const std::string_view text(log.data());
  return std::ranges::any_of(labels, [&](std::string_view label) {
    const std::size_t at = std::min(text.find(label), text.size());
    const std::string_view line = text.substr(at, text.find('\n', at + 1) - at);
    const Index promised = number_after(line, label);
    return line.find("should be") != std::string_view::npos && promised < placeholder && promised > 0 &&
           promised - 1 > number_after(line, "should be");
  });
}

class SndfileDecoder final : public AudioDecoder {
 public:
  explicit SndfileDecoder(const Part& part) : part_(part), cursor_{part.bytes} {}

  bool open(std::string& refusal) {
    if (!open_cursor(refusal) || !part_.uncounted) return handle_ != nullptr;
    handle_.reset();
    info_.format = SF_FORMAT_RAW | SF_ENDIAN_LITTLE | (info_.format & SF_FORMAT_SUBMASK);
    cursor_ = {*part_.uncounted};
    return open_cursor(refusal);
  }

  Layout layout() const override {
    return {info_.samplerate, info_.channels, is_counted() ? info_.frames : 0};
  }

  Index read(std::span<float> interleaved) override {
    // Never read past the stated length, because the FLAC decoder would take a trailing tag for damage.
    const Index wanted = std::min(std::ssize(interleaved) / info_.channels, info_.frames - position_);
    const Index frames = wanted > 0 ? sf_readf_float(handle_.get(), interleaved.data(), wanted) : 0;
    position_ += frames;
    // Stop at the first error, because the FLAC decoder would continue and fill the lost part with silence.
    failed_ = frames < 0 || sf_error(handle_.get()) != SF_ERR_NO_ERROR;
    return failed_ ? 0 : frames;
  }

  bool seek(Index frame) override {
    constexpr Index read_ahead = 1 << 17;  // libsndfile reads at most this many bytes ahead.
    position_ = frame;
    const bool done = frame < info_.frames && sf_seek(handle_.get(), frame, SEEK_SET) == frame;
    first_byte_ = std::max<Index>(cursor_.position - read_ahead, 0);
    return done;
  }

  bool has_skipped_damage() const override {
    return container() == SF_FORMAT_OGG &&
           has_damaged_page(part_.bytes.first(cursor_.position).from(first_byte_));
  }

  bool is_cut_short(Index frames) const override {
    if (failed_ || part_.cut_short || has_skipped_damage()) return true;
    if (!is_counted()) return false;
    if (container() == SF_FORMAT_NIST) {
      // In some SPHERE corpora, sample_count is the total over all channels.
      const Index promised = number_after(part_.bytes.view(0, 1024), "sample_count -i");
      return frames < promised && frames * info_.channels != promised;
    }
    return frames < info_.frames || (!part_.bytes.has(0, "RIFF") && log_reports_missing_bytes(handle_.get()));
  }

  // Finds a concatenated file after this one. FLAC does not state its size in bytes, so this searches for a
  // repeat of the file's first eight bytes, which do not occur by chance.
  std::optional<Part> next_part() const override {
    constexpr std::array searched{SF_FORMAT_FLAC, SF_FORMAT_AU, SF_FORMAT_CAF, SF_FORMAT_RF64};
    // The FLAC decoder reads ahead, so its position cannot be trusted.
    const Index passed = container() == SF_FORMAT_FLAC ? 1 : std::max<Index>(cursor_.position, 1);
    if (part_.uncounted) return std::nullopt;
    const std::string start(part_.bytes.view(0, 8));
    const ByteRange rest = std::ranges::count(searched, container()) > 0
                               ? part_.bytes.from(passed).from_first(start)
                               : part_.rest;
    return rest.empty() ? std::nullopt : std::optional(first_part(rest));
  }

 private:
  int container() const { return info_.format & SF_FORMAT_TYPEMASK; }
  bool is_counted() const { return info_.frames != SF_COUNT_MAX; }

  bool open_cursor(std::string& refusal) {
    SF_VIRTUAL_IO calls{
        .get_filelen = [](void* cursor) -> sf_count_t {
          return static_cast<ByteCursor*>(cursor)->bytes.size();
        },
        .seek = [](sf_count_t offset, int whence, void* cursor) -> sf_count_t {
          return static_cast<ByteCursor*>(cursor)->seek(offset, whence);
        },
        .read = [](void* to, sf_count_t count, void* cursor) -> sf_count_t {
          return static_cast<ByteCursor*>(cursor)->read(to, count);
        },
        .tell = [](void* cursor) -> sf_count_t { return static_cast<ByteCursor*>(cursor)->position; }};
    const std::scoped_lock lock(sndfile_open_mutex());
    handle_.reset(sf_open_virtual(&calls, SFM_READ, &info_, &cursor_));
    if (handle_ == nullptr)
      refusal = sf_error(nullptr) == SF_ERR_UNRECOGNISED_FORMAT ? "" : sf_strerror(nullptr);
    return handle_ != nullptr;
  }

  Part part_;
  ByteCursor cursor_;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, decltype(&sf_close)> handle_{nullptr, sf_close};
  Index position_ = 0;
  // The earliest byte offset that the samples read since the last seek may have come from.
  Index first_byte_ = 0;
  bool failed_ = false;
};

}  // namespace

std::unique_ptr<AudioDecoder> open_with_sndfile(const Part& part, std::string& refusal) {
  auto decoder = std::make_unique<SndfileDecoder>(part);
  return decoder->open(refusal) ? std::move(decoder) : nullptr;
}

}  // namespace asr
