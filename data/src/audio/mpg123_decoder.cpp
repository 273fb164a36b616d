// MP3 decoding with libmpg123. libsndfile uses the same library, but stops early at a length that it has only
// estimated.

#include <mpg123.h>

#include "audio/audio_decoder.h"

namespace asr {
namespace {

class Mpg123Decoder final : public AudioDecoder {
 public:
  explicit Mpg123Decoder(const Part& part) : part_(part), cursor_{part.bytes} {}

  bool open() {
    mpg123_handle* decoder = decoder_.get();
    if (decoder == nullptr) throw std::bad_alloc();
    mpg123_param(decoder, MPG123_ADD_FLAGS,
                 MPG123_QUIET | MPG123_GAPLESS | MPG123_FORCE_FLOAT | MPG123_NO_READAHEAD |
                     MPG123_NO_PEEK_END | MPG123_FORCE_SEEKABLE,
                 0);
    // At low bit rates the MP3 bit reservoir reaches back up to 32 frames, so a seek must decode those too.
    mpg123_param(decoder, MPG123_PREFRAMES, 32, 0);
    mpg123_replace_reader_handle(
        decoder,
        [](void* cursor, void* to, std::size_t count) -> ssize_t {
          return static_cast<ByteCursor*>(cursor)->read(to, static_cast<Index>(count));
        },
        [](void* cursor, off_t offset, int whence) -> off_t {
          return static_cast<ByteCursor*>(cursor)->seek(offset, whence);
        },
        nullptr);
    long rate = 0;
    int encoding = 0;
    if (mpg123_open_handle(decoder, &cursor_) != MPG123_OK ||
        mpg123_getformat(decoder, &rate, &layout_.channels, &encoding) != MPG123_OK)
      return false;
    layout_.sample_rate = static_cast<int>(rate);
    return encoding == MPG123_ENC_FLOAT_32;
  }

  Layout layout() const override { return layout_; }
  double expected_seconds() const override {
    return static_cast<double>(part_.mpeg_samples) / layout_.sample_rate;
  }

  Index read(std::span<float> interleaved) override {
    std::size_t bytes = 0;
    if (status_ == MPG123_OK)
      status_ = mpg123_read(decoder_.get(), interleaved.data(), interleaved.size_bytes(), &bytes);
    return static_cast<Index>(bytes / sizeof(float)) / layout_.channels;
  }

  // mpg123_seek reports success even past the end of the file, so a sample is read to confirm the position.
  bool seek(Index frame) override {
    float first = 0;
    std::size_t bytes = 0;
    return mpg123_seek(decoder_.get(), frame, SEEK_SET) == frame &&
           mpg123_read(decoder_.get(), &first, sizeof first, &bytes) == MPG123_OK &&
           mpg123_seek(decoder_.get(), frame, SEEK_SET) == frame;
  }

  // A tag, or the partial frame that ends a broadcast, may lie between two runs of frames. A longer gap means
  // damage.
  bool is_cut_short(Index /*frames*/) const override {
    constexpr Index longest_gap = 4096;
    const ByteRange rest = part_.rest;
    return part_.cut_short || status_ != MPG123_DONE ||
           (!starts_tag(rest) && !find_mpeg(rest, longest_gap) && find_mpeg(rest, rest.size()));
  }
  std::optional<Part> next_part() const override {
    return find_mpeg(after_tags(part_.rest), part_.rest.size());
  }

 private:
  Part part_;
  ByteCursor cursor_;
  std::unique_ptr<mpg123_handle, decltype(&mpg123_delete)> decoder_{mpg123_new(nullptr, nullptr),
                                                                    mpg123_delete};
  Layout layout_;
  int status_ = MPG123_OK;
};

}  // namespace

std::unique_ptr<AudioDecoder> open_with_mpg123(const Part& part) {
  auto decoder = std::make_unique<Mpg123Decoder>(part);
  return decoder->open() ? std::move(decoder) : nullptr;
}

}  // namespace asr
