#include "report/spectrogram.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "asr/core/check.h"
#include "asr/data/front_end.h"

namespace asr::app {
namespace {

constexpr int shades = 32;  // More colours would only make the image file larger.

std::string big_endian(std::uint64_t value) {
  return {static_cast<char>(value >> 24U), static_cast<char>(value >> 16U), static_cast<char>(value >> 8U),
          static_cast<char>(value)};
}

const Bytef* bytes_of(const std::string& text) { return reinterpret_cast<const Bytef*>(text.data()); }

std::string png_chunk(const std::string& type, const std::string& contents) {
  const std::string named = type + contents;
  return big_endian(contents.size()) + named + big_endian(crc32_z(0, bytes_of(named), named.size()));
}

// Returns the PNG palette, which runs from dark blue through red to pale yellow with rising brightness.
std::string palette() {
  constexpr std::array<std::array<double, 3>, 4> stops{
      {{12, 10, 40}, {110, 30, 115}, {235, 100, 70}, {252, 245, 180}}};
  std::string colours;
  for (int shade = 0; shade < shades; ++shade) {
    const double along = 3.0 * shade / shades;
    const auto stop = static_cast<std::size_t>(along);
    for (std::size_t channel = 0; channel < 3; ++channel)
      colours += static_cast<char>(
          std::lround(std::lerp(stops[stop][channel], stops[stop + 1][channel], along - std::floor(along))));
  }
  return colours;
}

// Encodes palette indices as a PNG image. Each row must start with a 0 byte, which means "no filter".
std::string png_of(const std::string& rows, Index width, Index height) {
  uLongf size = compressBound(rows.size());
  std::string packed(size, '\0');
  require(compress(reinterpret_cast<Bytef*>(packed.data()), &size, bytes_of(rows), rows.size()) == Z_OK,
          "cannot compress a spectrogram");
  const std::string indexed_bytes{8, 3, 0, 0, 0};
  return "\x89PNG\r\n\x1A\n" + png_chunk("IHDR", big_endian(width) + big_endian(height) + indexed_bytes) +
         png_chunk("PLTE", palette()) + png_chunk("IDAT", packed.substr(0, size)) + png_chunk("IEND", "");
}

}  // namespace

std::string spectrogram_png(std::span<const float> samples) {
  constexpr int bands = 64;
  constexpr float range = 14;  // The dynamic range shown: 14 in natural-log energy, or 60 dB.
  std::vector<float> energies = FrontEnd({.sample_rate = spectrogram_rate,
                                          .bands = bands,
                                          .floor = 1e-10,
                                          .normalization = Normalization::none})(samples);
  if (energies.empty()) energies.assign(bands, -HUGE_VALF);
  const Index frames = std::ssize(energies) / bands;
  const float darkest = std::max(std::ranges::max(energies) - range, -20.0F);
  std::string rows;
  for (int band = bands - 1; band >= 0; --band) {
    rows += '\0';
    for (Index frame = 0; frame < frames; ++frame) {
      const float share =
          std::fmin(std::fmax((energies[(frame * bands) + band] - darkest) / range, 0.0F), 1.0F);
      rows += static_cast<char>(share * (shades - 1));
    }
  }
  return png_of(rows, frames, bands);
}

}  // namespace asr::app
