// Tests each augmentation effect on a signal for which the result is known.

#include <algorithm>
#include <complex>
#include <numbers>

#include "asr/data/effect_chain.h"
#include "support/catch.h"
#include "support/files.h"

namespace asr::test {
namespace {

using Samples = std::vector<float>;

Samples tone(double hz, double amplitude = 0.5, Index count = 16000) {
  Samples samples(count);
  for (Index i = 0; i < count; ++i)
    samples[i] =
        static_cast<float>(amplitude * std::sin(2 * std::numbers::pi * hz * static_cast<double>(i) / 16000));
  return samples;
}

double amplitude_at(double hz, const Samples& samples) {
  std::complex<double> sum;
  for (std::size_t i = 0; i < samples.size(); ++i)
    sum += double{samples[i]} * std::polar(1.0, 2 * std::numbers::pi * hz * static_cast<double>(i) / 16000);
  return 2 * std::abs(sum) / static_cast<double>(samples.size());
}

const FrontEnd& front_end() {
  static const FrontEnd plain({.bands = 40, .normalization = Normalization::none});
  return plain;
}

Samples changed(const std::string& effect, Samples samples, double progress = 0, int seed = 1) {
  return EffectChain({&effect, 1}, front_end(), 1).waveform(std::move(samples), progress, Random(seed));
}

Samples features(const std::string& effect, Samples samples, Index fewest_frames = 1) {
  return EffectChain({&effect, 1}, front_end(), 1)
      .features(std::move(samples), 0, Random(1), [&](Index frames) { return frames >= fewest_frames; });
}

Index loudest_band(const Samples& frames) {
  return std::max_element(frames.begin(), frames.begin() + 40) - frames.begin();
}

}  // namespace

TEST_CASE("Augmentation effects are parsed in DeepSpeech's syntax, and unknown ones are refused by name",
          "[effects]") {
  CHECK(Effect::parse("reverb[p=0.1, delay=50.0~30,decay=10:2~1]").to_text() ==
        "reverb[decay=10:2~1,delay=50~30,p=0.1]");
  CHECK(Effect::parse("volume[dbfs=-10:-40]").to_text() == "volume[dbfs=-10:-40,p=1]");
  CHECK(Effect::parse("pitch").to_text() == "pitch[p=1,pitch=1.075~0.125]");
  CHECK(Effect::parse("overlay[source=a, b/[n].csv,snr=9]").source == "a, b/[n].csv");
  for (const std::string name : {"codec", "warp", "dropout", "add", "multiply"})
    CHECK(error_of([&] { Effect::parse(name + "[p=0.1]"); }) ==
          Mentions{"no augmentation " + name, "time_mask"});
  for (const auto& [text, cure] : {std::pair{"tempo[speed=2]", "factor=1.1"},
                                   {"tempo[factor=0]", "from 0.1 to 10"},
                                   {"volume[p=nan]", "p takes"},
                                   {"tempo[p=0.1", "end with ]"},
                                   {"overlay", "source="},
                                   {"time_mask[domain=x]", "signal"},
                                   {"pitch[2]", "KEY=VALUE"}})
    CHECK(error_of([&, &own = text] { Effect::parse(own); }) == Mentions{text, cure});
}

TEST_CASE("The volume effect sets the peak to a level that follows its schedule and varies within its radius",
          "[effects]") {
  const auto level = [](const std::string& effect, double progress, int seed = 1) {
    return (20 * std::log10(std::ranges::max(changed(effect, tone(1000, 0.5, 16), progress, seed)))) + 3.0103;
  };
  CHECK(std::abs(level("volume[dbfs=-10:-40]", 0) + 10) < 1e-3);
  CHECK(std::abs(level("volume[dbfs=-10:-40]", 0.5) + 25) < 1e-3);
  CHECK(std::ranges::max(changed("volume[dbfs=20]", tone(1000))) == 1);
  std::vector<double> drawn;
  for (int seed = 0; seed < 1000; ++seed) {
    if (const double own = level("volume[p=0.3,dbfs=-20~5]", 0, seed); own < -4) drawn.push_back(own);
  }
  CHECK(std::abs(std::ssize(drawn) - 300) < 50);
  CHECK(std::abs(std::ranges::min(drawn) + 25) < 0.2);
  CHECK(std::abs(std::ranges::max(drawn) + 15) < 0.2);
}

TEST_CASE("The overlay effect adds noise at the requested SNR, from a file, folder or manifest of any length",
          "[effects]") {
  const Scratch folder;
  folder.write("noises/bad.wav", "not audio");
  for (const std::string& source :
       {folder.write("noises/hum.wav", wav_bytes(tone(500, 0.01, 1600))), folder / "noises",
        folder.write("list.csv", "wav_filename\nnoises/hum.wav\n"),
        folder.write("long.wav", wav_bytes(tone(500, 0.9, 80000)))}) {
    CAPTURE(source);
    const Samples mixed = changed("overlay[snr=20,source=" + source + "]", tone(2000));
    CHECK(std::abs((amplitude_at(500, mixed) / amplitude_at(2000, mixed)) - 0.1) < 0.002);
    CHECK(std::abs(std::max(std::ranges::max(mixed), -std::ranges::min(mixed)) - 0.5) < 1e-5);
  }
  CHECK(error_of([&] { changed("overlay[source=" + folder / "noises/bad.wav]", tone(1)); }) ==
        Mentions{"no usable noise", "bad.wav"});
  CHECK(error_of([&] { changed("overlay[source=" + folder / "none.csv]", tone(1)); }) ==
        Mentions{"none.csv"});
}

TEST_CASE("The reverb effect turns an impulse into decaying echoes", "[effects]") {
  Samples click(2000);
  click[0] = 0.6F;
  const Samples echoes = changed("reverb[delay=17,decay=20]", click);
  CHECK(std::abs(echoes[0] - 0.6) < 1e-6);
  for (const Index ms : {17, 19, 23, 29, 31}) {
    CHECK(std::abs(echoes[16 * ms] - 0.01) < 1e-6);
    CHECK(std::abs(echoes[32 * ms] - 0.001) < 1e-6);
  }
}

TEST_CASE("The resample effect removes frequencies that the lower rate cannot hold, and keeps the length",
          "[effects]") {
  CHECK(changed("resample[rate=7001]", tone(1000, 0.5, 12345)).size() == 12345);
  CHECK(amplitude_at(3000, changed("resample", tone(3000))) > 0.49);
  CHECK(amplitude_at(5000, changed("resample", tone(5000))) < 0.001);
}

TEST_CASE("The pitch effect shifts frequencies, and tempo changes the length only if the transcript fits",
          "[effects]") {
  CHECK(largest_difference(features("pitch[pitch=1]", tone(1000)), front_end()(tone(1000))) < 1e-4);
  for (const double factor : {0.5, 1.5})
    CHECK(loudest_band(features("pitch[pitch=" + std::to_string(factor) + "]", tone(2000))) ==
          loudest_band(front_end()(tone(2000 * factor))));
  const Samples fast = features("tempo[factor=2]", tone(1000));
  CHECK(fast.size() / 40 == 49);
  CHECK(loudest_band(fast) == loudest_band(front_end()(tone(1000))));
  CHECK(features("tempo[factor=0.5,max_time=1500]", tone(1000)).size() / 40 == 150);
  CHECK(features("tempo[factor=2]", tone(1000), 50).size() / 40 == 98);
}

TEST_CASE("Time and frequency mask effects zero stripes of the requested size, in each domain", "[effects]") {
  const Samples level(16000, 0.5F);
  CHECK(std::ranges::count(changed("time_mask[n=1,size=50,domain=signal]", level), 0.0F) == 800);
  CHECK(std::ranges::count(features("time_mask[n=1,size=50,domain=features]", tone(1000)), 0.0F) == 5L * 40);
  Samples noise(16000);
  Random random(1);
  for (float& sample : noise) sample = random.uniform(-1, 1);
  const auto silent = [&](const std::string& effect) {
    return std::ranges::count_if(features(effect, noise), [](float value) { return value < -13; });
  };
  CHECK(silent("time_mask[n=1,size=50]") == 5L * 40);
  CHECK(silent("time_mask[n=1,size=5000]") == 97L * 40);
  const Index masked = silent("frequency_mask[n=1,size=100]");
  CHECK((masked % 98 == 0 && masked / 98 > 4 && masked / 98 < 30));
}

}  // namespace asr::test
