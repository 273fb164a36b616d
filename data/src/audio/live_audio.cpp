#include "asr/data/live_audio.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/limits.h"

namespace asr {
namespace {

constexpr std::uint64_t endless = std::numeric_limits<std::uint64_t>::max();
constexpr std::size_t riff_header_bytes = 12;
constexpr std::string_view to_wav =
    "pipe it through ffmpeg -i - -f wav -, or decode it as a file and not as a stream";

template <class T>
T value_at(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

float from_8_bits(const char* bytes) { return static_cast<float>(value_at<std::uint8_t>(bytes) - 128) / 128; }

template <std::size_t size>
float from_integer(const char* bytes) {
  std::array<char, 4> widened{};
  std::copy_n(bytes, size, widened.end() - size);
  return static_cast<float>(value_at<std::int32_t>(widened.data())) * 0x1p-31F;
}

template <class Real>
float from_real(const char* bytes) {
  const auto value = value_at<Real>(bytes);
  return std::abs(value) < 1e30 ? static_cast<float>(value) : std::numeric_limits<float>::quiet_NaN();
}

// G.711 A-law and mu-law samples each have a sign bit, three exponent bits and four mantissa bits.
float from_a_law(const char* bytes) {
  const unsigned code = value_at<std::uint8_t>(bytes) ^ 0x55U;
  const unsigned exponent = (code >> 4U) & 7U;
  const unsigned mantissa = ((code & 15U) << 4U) + 8;
  const auto size = static_cast<float>(exponent == 0 ? mantissa : (mantissa + 256) << (exponent - 1));
  return (code >= 128 ? size : -size) / 32768;
}

float from_mu_law(const char* bytes) {
  const unsigned code = value_at<std::uint8_t>(bytes) ^ 0xFFU;
  const auto size = static_cast<float>(((((code & 15U) << 3U) + 132) << ((code >> 4U) & 7U)) - 132);
  return (code >= 128 ? -size : size) / 32768;
}

struct WavEncoding {
  unsigned tag;
  std::size_t bytes;
  float (*decode)(const char*);
};

constexpr std::array wav_encodings{WavEncoding{1, 1, from_8_bits},      WavEncoding{1, 2, from_integer<2>},
                                   WavEncoding{1, 3, from_integer<3>},  WavEncoding{1, 4, from_integer<4>},
                                   WavEncoding{3, 4, from_real<float>}, WavEncoding{3, 8, from_real<double>},
                                   WavEncoding{6, 1, from_a_law},       WavEncoding{7, 1, from_mu_law}};

bool starts_riff(std::string_view bytes) { return bytes.starts_with("RIFF") || bytes.starts_with("RF64"); }

bool starts_container(std::string_view bytes) {
  constexpr std::array marks{"fLaC",
                             "OggS",
                             "ID3",
                             "FORM",
                             ".snd",
                             "RIFX",
                             "RIFF",
                             "riff",
                             "caff",
                             "NIST",
                             "#!AMR",
                             "\x1A\x45\xDF\xA3",
                             "\x30\x26\xB2\x75"};
  return bytes.substr(4, 4) == "ftyp" ||
         std::ranges::any_of(marks, [&](const char* mark) { return bytes.starts_with(mark); });
}

// True if the first two bytes look like an MP3 or AAC frame header. About one raw PCM stream in 16,000 starts
// that way by chance.
bool starts_mpeg_frame(std::string_view bytes) {
  return bytes[0] == '\xFF' && std::string_view("\xFB\xF3\xE3\xF1").find(bytes[1]) != std::string_view::npos;
}

}  // namespace

LiveAudio::LiveAudio(std::string name, int raw_rate, bool is_known_raw)
    : name_(std::move(name)), is_known_raw_(is_known_raw), sample_rate_(raw_rate) {}

void LiveAudio::feed(std::string_view bytes, std::vector<float>& samples) {
  waiting_ += bytes;
  std::string_view rest = waiting_;
  for (;;) {
    const Part before = part_;
    const std::size_t used = step(rest, samples);
    if (used == 0 && part_ == before) break;
    rest.remove_prefix(used);
  }
  waiting_.erase(0, waiting_.size() - rest.size());
}

void LiveAudio::finish(std::vector<float>& samples) {
  // The input is raw PCM that is shorter than a WAV header.
  if (part_ == Part::start && !starts_riff(waiting_)) {
    decode_ = from_integer<2>;
    left_ = endless;
    read_samples(waiting_, samples);
  }
  require(has_samples_, "{}: ended before any audio; check the program that writes it", name_);
  require(part_ != Part::samples || left_ == endless,
          "{}: is cut short, {} bytes before the end that its header states", name_, left_ - waiting_.size());
}

std::size_t LiveAudio::step(std::string_view bytes, std::vector<float>& samples) {
  switch (part_) {
    case Part::start: return read_start(bytes);
    case Part::chunk_header: return read_chunk_header(bytes);
    case Part::format: return read_format(bytes);
    case Part::samples: return read_samples(bytes, samples);
    case Part::skipped_chunk: break;
  }
  const std::size_t used = std::min<std::uint64_t>(left_, bytes.size());
  left_ -= used;
  if (left_ == 0) part_ = Part::chunk_header;
  return used;
}

std::size_t LiveAudio::read_start(std::string_view bytes) {
  if (bytes.size() < riff_header_bytes) return 0;
  if (starts_riff(bytes) && bytes.substr(8, 4) == "WAVE") {
    part_ = Part::chunk_header;
    return riff_header_bytes;
  }
  require(!starts_container(bytes), ErrorKind::unsupported, "{}: is neither WAV nor raw PCM; {}", name_,
          to_wav);
  require(is_known_raw_ || !starts_mpeg_frame(bytes), ErrorTag(ErrorKind::unsupported, "rate"),
          "{}: seems to be MP3 or AAC; {}. If it is raw PCM, give its sample rate", name_, to_wav);
  part_ = Part::samples;
  decode_ = from_integer<2>;
  left_ = endless;
  return 0;
}

std::size_t LiveAudio::read_chunk_header(std::string_view bytes) {
  if (bytes.size() < 8) return 0;
  if (std::exchange(padded_, false) && bytes[0] == '\0') return 1;
  const std::string_view id = bytes.substr(0, 4);
  left_ = value_at<std::uint32_t>(&bytes[4]);
  padded_ = left_ % 2 == 1;
  part_ = Part::skipped_chunk;
  if (starts_riff(id)) {  // Another WAV file starts here.
    left_ = 4;
    padded_ = false;
  } else if (id == "fmt ") {
    require(left_ >= 16 && left_ <= 1024, "{}: its WAV header is damaged; {}", name_, to_wav);
    part_ = Part::format;
  } else if (id == "data") {
    require(decode_ != nullptr, "{}: its WAV header has no format; {}", name_, to_wav);
    // Programs write a size of 0, or of 2 GiB or more, when they do not know the length in advance.
    if (left_ == 0 || left_ >= 0x7FFF0000) left_ = endless;
    part_ = Part::samples;
  }
  return 8;
}

std::size_t LiveAudio::read_format(std::string_view bytes) {
  constexpr unsigned extensible = 0xFFFE;
  if (bytes.size() < left_) return 0;
  unsigned tag = value_at<std::uint16_t>(&bytes.front());
  if (tag == extensible && left_ >= 26) tag = value_at<std::uint16_t>(&bytes[24]);
  channels_ = value_at<std::uint16_t>(&bytes[2]);
  const auto rate = value_at<std::uint32_t>(&bytes[4]);
  sample_bytes_ = (value_at<std::uint16_t>(&bytes[14]) + 7U) / 8;
  require(channels_ >= 1 && rate >= limits::lowest_sample_rate && rate <= limits::highest_sample_rate,
          "{}: its WAV header is damaged, since it states {} channels at {} Hz", name_, channels_, rate);
  require(!has_samples_ || std::cmp_equal(rate, sample_rate_), ErrorKind::unsupported,
          "{}: changes from {} Hz to {} Hz; give its parts one rate", name_, sample_rate_, rate);
  sample_rate_ = static_cast<int>(rate);
  const std::span<const WavEncoding> encodings = wav_encodings;
  const auto found = std::ranges::find_if(
      encodings, [&](const WavEncoding& each) { return each.tag == tag && each.bytes == sample_bytes_; });
  require(found != encodings.end(), ErrorKind::unsupported, "{}: is compressed WAV (format {:#x}); {}", name_,
          tag, to_wav);
  decode_ = found->decode;
  part_ = Part::chunk_header;
  return left_;
}

std::size_t LiveAudio::read_samples(std::string_view bytes, std::vector<float>& samples) {
  const std::size_t frame_bytes = channels_ * sample_bytes_;
  const std::size_t used = std::min<std::uint64_t>(left_, bytes.size()) / frame_bytes * frame_bytes;
  std::vector<float> frame(channels_);
  for (std::size_t at = 0; at < used; at += frame_bytes) {
    for (std::size_t channel = 0; channel < channels_; ++channel)
      frame[channel] = decode_(&bytes[at + (channel * sample_bytes_)]);
    const float sample = mixer_.mix(frame);
    require(std::isfinite(sample), "{}: has samples that are NaN or infinite", name_);
    samples.push_back(sample);
    has_samples_ = true;
  }
  if (left_ != endless) left_ -= used;
  if (left_ < frame_bytes) part_ = Part::skipped_chunk;
  return used;
}

}  // namespace asr
