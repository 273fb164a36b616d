#include "asr/data/audio.h"

#include <sndfile.h>

#include <numbers>

#include "asr/data/front_end.h"
#include "support/catch.h"
#include "support/files.h"
#include "support/tones.h"

namespace asr::test {
namespace {

std::vector<float> sine(double hz, int sample_rate, double amplitude, int channels = 1) {
  std::vector<float> samples;
  for (int i = 0; i < sample_rate / 2; ++i) {
    samples.push_back(static_cast<float>(amplitude * std::sin(2 * std::numbers::pi * hz * i / sample_rate)));
    samples.resize(samples.size() + channels - 1);
  }
  return samples;
}

// A resampler rings at the two ends.
std::span<const float> middle(const std::vector<float>& samples) {
  return std::span(samples).subspan(500, 7000);
}

}  // namespace

TEST_CASE("Audio at any rate and channel count becomes the same mono samples", "[audio]") {
  const Scratch folder;
  for (const int rate : {8000, 16000, 22050, 44100, 96000}) {
    for (const int channels : {1, 2, 6}) {
      CAPTURE(rate, channels);
      const std::string clip =
          folder.write("clip.wav", wav_bytes(sine(1000, rate, 0.1 * channels, channels), rate, channels));
      const std::vector<float> samples = read_audio(clip, 16000);
      REQUIRE(samples.size() == 8000);
      CHECK(largest_difference(middle(samples), middle(sine(1000, 16000, 0.1))) < 1e-4);
    }
  }
}

TEST_CASE("Resampling leaves no alias", "[audio]") {
  CHECK(largest_difference(middle(resample(sine(9000, 48000, 1), 48000, 16000)), std::vector<float>(7000)) <
        1e-4);
}

TEST_CASE("Bad audio is an error that names the file and the fault", "[audio]") {
  const Scratch folder;
  const auto error = [&](const std::string& bytes) {
    return error_of([&] { read_audio(folder.write("clip.wav", bytes), 16000, 0.6); });
  };
  const std::string good = wav_bytes(sine(1000, 16000, 0.1));
  CHECK(error(good) == "no error");
  CHECK(error("") == Mentions{"clip.wav", "empty"});
  CHECK(error("<html>Not found</html>") == Mentions{"clip.wav", "ffmpeg"});
  CHECK(error(wav_bytes({})) == Mentions{"clip.wav", "no audio"});
  CHECK(error(good.substr(0, 16044)) == Mentions{"clip.wav", "cut short after 0.25 s"});
  CHECK(error(wav_bytes(std::vector{0.0F, std::nanf("")})) == Mentions{"clip.wav", "NaN"});
  CHECK(error(wav_bytes(std::vector<float>(10000))) == Mentions{"clip.wav", "too long"});
  CHECK(error_of([&] { read_audio(folder / "absent.wav", 16000); }) ==
        Mentions{"absent.wav", "No such file"});

  std::string streamed = good;  // a writer to a pipe cannot go back for the size
  CHECK(error(streamed.replace(40, 4, "\xFF\xFF\xFF\xFF")) == "no error");
}

TEST_CASE("A recording cut short is noticed in each container", "[audio]") {
  const Scratch folder;
  const std::string path = folder / "clip";
  const std::vector<float> samples = sine(1000, 16000, 0.1);
  for (const int container : {SF_FORMAT_WAV, SF_FORMAT_AIFF, SF_FORMAT_AU, SF_FORMAT_NIST, SF_FORMAT_W64,
                              SF_FORMAT_RF64, SF_FORMAT_FLAC}) {
    CAPTURE(container);
    SF_INFO info{.samplerate = 16000, .channels = 1, .format = container | SF_FORMAT_PCM_16};
    SNDFILE* sound = sf_open(path.c_str(), SFM_WRITE, &info);
    sf_write_float(sound, samples.data(), std::ssize(samples));
    sf_close(sound);
    CHECK(largest_difference(read_audio(path, 16000), samples) < 1e-4);
    std::filesystem::resize_file(path, std::filesystem::file_size(path) * 3 / 4);
    CHECK(error_of([&] { read_audio(path, 16000); }) == Mentions{path, "cut short"});
  }
}

TEST_CASE("Silence stays silent at another rate", "[audio]") {
  const Scratch folder;
  CHECK(is_silent(read_audio(folder.write("clip.wav", wav_bytes(std::vector(800, 0.1F), 8000)), 16000)));
}

TEST_CASE("Normalised features ignore level and offset, and are standard in each band", "[audio]") {
  const FrontEnd front_end;
  std::vector<float> samples = speak("ab c");
  const std::vector<float> features = front_end(samples);
  for (float& sample : samples) sample = (sample / 64) + 0.01F;
  CHECK(largest_difference(front_end(samples), features) < 1e-2);

  const Index frames = front_end.frames(std::ssize(samples));
  REQUIRE(std::ssize(features) == frames * 80);
  for (const Index band : {0, 40, 79}) {
    double sum = 0;
    double squares = 0;
    for (Index frame = 0; frame < frames; ++frame) {
      sum += features[(frame * 80) + band];
      squares += std::pow(features[(frame * 80) + band], 2);
    }
    CHECK(std::abs(sum) < 1e-3);
    CHECK(std::abs((squares / static_cast<double>(frames)) - 1) < 1e-3);
  }
  CHECK(front_end(std::vector<float>(399, 1)).empty());
  CHECK(largest_difference(front_end(std::vector<float>(560)), std::vector<float>(160)) < 1e-3);
}

}  // namespace asr::test
