// Spectrograms and log-mel features. Each SIMD lane takes its own frame, so the FFT needs no shuffles and the
// mel filters no gathers.

#include "asr/kernels/log_mel.h"

#include <complex>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/log_mel.cpp"
#include <hwy/foreach_target.h>

#include <hwy/aligned_allocator.h>

#include <hwy/contrib/math/math-inl.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

// The power spectra of `lanes` frames at once. The real FFT is computed as a complex FFT of half the size.
class Spectra {
 public:
  explicit Spectra(Index fft_size)
      : half_(fft_size / 2),
        signal_(hwy::AllocateAligned<float>(fft_size * lanes)),
        power_(hwy::AllocateAligned<float>((half_ + 1) * lanes)),
        reversed_(half_) {
    for (Index k = 0; k <= half_; ++k) {
      twiddles_.emplace_back(
          std::polar(1.0, -std::numbers::pi * static_cast<double>(k) / static_cast<double>(half_)));
    }
    for (Index k = 1; k < half_; ++k) reversed_[k] = (reversed_[k / 2] / 2) + (k % 2 * (half_ / 2));
  }

  void compute(const float* samples, Index frames, Index hop, std::span<const float> window) {
    // Packs the real signal as complex numbers: even samples become real parts and odd ones imaginary, in the
    // FFT's bit-reversed order.
    for (Index n = 0; n < 2 * half_; ++n) {
      const Whole at{((2 * reversed_[n / 2]) + (n % 2)) * lanes};
      if (n >= std::ssize(window) || frames < lanes) at.store(signal_.get(), 0.0F);
      if (n >= std::ssize(window)) continue;
      const float weight = window[n];
      for (Index frame = 0; frame < frames; ++frame)
        signal_[at.column + frame] = samples[(frame * hop) + n] * weight;
    }
    for (Index span = 1; span < half_; span *= 2) butterflies(span);
    separate();
  }

  // Loads power spectra that are already computed, from rows of [frames, bins].
  void read(const float* rows, Index frames) {
    for (Index bin = 0; bin <= half_; ++bin) {
      for (Index frame = 0; frame < lanes; ++frame)
        power_[(bin * lanes) + frame] = frame < frames ? rows[(frame * (half_ + 1)) + bin] : 0;
    }
  }
  void write(float* rows, Index frames) const {
    for (Index frame = 0; frame < frames; ++frame) {
      for (Index bin = 0; bin <= half_; ++bin) *rows++ = power_[(bin * lanes) + frame];
    }
  }

  void take_roots() {
    for (Index bin = 0; bin <= half_; ++bin) Whole{bin * lanes}.store(power_.get(), sqrt(power(bin)));
  }

  HWY_INLINE Real power(Index bin) const { return Whole{bin * lanes}.load(power_.get()); }

 private:
  struct Complex {
    Real re;
    Real im;
  };

  HWY_INLINE static Complex load(const float* signal, Index k) {
    return {Whole{2 * k * lanes}.load(signal), Whole{((2 * k) + 1) * lanes}.load(signal)};
  }
  HWY_INLINE static void store(float* signal, Index k, Complex z) {
    Whole{2 * k * lanes}.store(signal, z.re);
    Whole{((2 * k) + 1) * lanes}.store(signal, z.im);
  }
  HWY_INLINE static Complex rotate(Complex z, std::complex<float> by) {
    return {mul_add(z.re, by.real(), z.im * -by.imag()), mul_add(z.re, by.imag(), z.im * by.real())};
  }

  void butterflies(Index span) {
    float* signal = signal_.get();
    const Index half = half_;
    const Index twiddle_step = half / span;
    for (Index offset = 0; offset < span; ++offset) {
      const std::complex<float> twiddle = twiddles_[offset * twiddle_step];
      for (Index k = offset; k < half; k += 2 * span) {
        const Complex a = load(signal, k);
        const Complex b = rotate(load(signal, k + span), twiddle);
        store(signal, k, {a.re + b.re, a.im + b.im});
        store(signal, k + span, {a.re - b.re, a.im - b.im});
      }
    }
  }

  // Recovers the real FFT X from the half-size FFT Z: X[k] = even[k] + twiddle[k] * odd[k], where even[k] and
  // odd[k] both come from Z[k] and Z[half - k].
  void separate() {
    for (Index k = 0; k <= half_; ++k) {
      const Complex a = load(signal_.get(), k & (half_ - 1));
      const Complex b = load(signal_.get(), (half_ - k) & (half_ - 1));
      const Complex odd = rotate({a.im + b.im, b.re - a.re}, twiddles_[k]);
      const Real re = a.re + b.re + odd.re;
      const Real im = a.im - b.im + odd.im;
      Whole{k * lanes}.store(power_.get(), mul_add(re, re, im * im) * 0.25F);
    }
  }

  using AlignedFloats = hwy::AlignedFreeUniquePtr<float[]>;  // NOLINT(modernize-avoid-c-arrays)

  Index half_;
  AlignedFloats signal_;  // [half, 2, lanes]
  AlignedFloats power_;   // [half + 1, lanes]
  std::vector<Index> reversed_;
  std::vector<std::complex<float>> twiddles_;
};

void spectrogram(const Spectrogram& args) {
  const auto& [frames, hop, fft_size, window] = args.framing;
  Spectra spectra(fft_size);
  for (Index first = 0; first < frames; first += lanes) {
    const Index count = std::min(lanes, frames - first);
    spectra.compute(args.samples + (first * hop), count, hop, window);
    spectra.write(args.power + (first * ((fft_size / 2) + 1)), count);
  }
}

void log_mel(const LogMel& args) {
  const auto& [frames, hop, fft_size, window] = args.framing;
  Spectra spectra(fft_size);
  const Index bands = std::ssize(args.filters);
  for (Index first = 0; first < frames; first += lanes) {
    const Index count = std::min(lanes, frames - first);
    if (args.samples != nullptr) {
      spectra.compute(args.samples + (first * hop), count, hop, window);
    } else {
      spectra.read(args.power + (first * ((fft_size / 2) + 1)), count);
    }
    if (args.magnitudes) spectra.take_roots();
    for (Index band = 0; band < bands; ++band) {
      const SpectrumFilter& filter = args.filters[band];
      Real energy = args.floor;
      Index bin = filter.first_bin;
      for (const float weight : filter.weights) energy = mul_add(spectra.power(bin++), weight, energy);
      std::array<float, lanes> logs{};
      // Passes infinity and NaN through, since Highway's Log would turn them into finite numbers.
      Whole{0}.store(logs.data(), select(hn::IsFinite(energy.v), hn::Log(Floats(), energy.v), energy));
      for (Index frame = 0; frame < count; ++frame)
        args.features[((first + frame) * bands) + band] = logs[frame];
    }
  }
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

HWY_EXPORT(spectrogram);
void run(const Spectrogram& args) { HWY_DYNAMIC_DISPATCH(spectrogram)(args); }
HWY_EXPORT(log_mel);
void run(const LogMel& args) { HWY_DYNAMIC_DISPATCH(log_mel)(args); }

}  // namespace asr::kernels
#endif
