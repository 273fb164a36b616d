// Decodes Opus as DeepSpeech's sample database (.sdb) stores it, without an Ogg container. The header is
// big-endian: 32 bits each for the size as 16-bit PCM and the sample rate, and 8 bits each for the channels
// and the sample width. Each packet then follows its 16-bit size.

#include <opus.h>

#include <vector>

#include "audio/audio_decoder.h"

namespace asr {
namespace {

class RawOpusDecoder final : public AudioDecoder {
 public:
  explicit RawOpusDecoder(ByteRange bytes)
      : layout_{static_cast<int>(bytes.big_endian(4, 4)), static_cast<int>(bytes.big_endian(8, 1))},
        packets_(bytes.from(10)),
        decoder_(opus_decoder_create(layout_.sample_rate, layout_.channels, nullptr), opus_decoder_destroy) {
    if (decoder_) layout_.frames = bytes.big_endian(0, 4) / 2 / layout_.channels;
  }

  bool is_open() const { return decoder_ != nullptr; }
  Layout layout() const override { return layout_; }

  // Reading stops at the header's frame count, because the last Opus packet is padded.
  Index read(std::span<float> interleaved) override {
    if (waiting_.empty()) decode_packet();
    const Index samples = std::min(std::ssize(waiting_), std::ssize(interleaved));
    const Index frames = std::min(samples / layout_.channels, layout_.frames - position_);
    std::ranges::copy(waiting_.first(frames * layout_.channels), interleaved.begin());
    waiting_ = waiting_.subspan(frames * layout_.channels);
    position_ += frames;
    return frames;
  }

  bool seek(Index /*frame*/) override { return false; }
  bool is_cut_short(Index frames) const override { return frames < layout_.frames; }
  std::optional<Part> next_part() const override { return std::nullopt; }

 private:
  void decode_packet() {
    const int max_frames = layout_.sample_rate * 120 / 1000;
    const Index size = packets_.big_endian(0, 2);
    const std::string_view packet = packets_.view(2, size);
    if (size == 0 || std::ssize(packet) < size) return;
    decoded_.resize(Index{max_frames} * layout_.channels);
    const int frames =
        opus_decode_float(decoder_.get(), reinterpret_cast<const unsigned char*>(packet.data()),
                          static_cast<int>(packet.size()), decoded_.data(), max_frames, 0);
    waiting_ = std::span(decoded_).first(Index{std::max(frames, 0)} * layout_.channels);
    packets_ = packets_.from(2 + size);
  }

  Layout layout_;
  ByteRange packets_;
  std::unique_ptr<OpusDecoder, decltype(&opus_decoder_destroy)> decoder_;
  std::vector<float> decoded_;
  std::span<const float> waiting_;
  Index position_ = 0;
};

}  // namespace

std::unique_ptr<AudioDecoder> open_with_opus(const Part& part) {
  auto decoder = std::make_unique<RawOpusDecoder>(part.bytes);
  return decoder->is_open() ? std::move(decoder) : nullptr;
}

}  // namespace asr
