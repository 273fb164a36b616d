#include "asr/data/audio.h"

#include <sndfile.h>

#include <array>
#include <numbers>

#include "asr/core/file.h"
#include "asr/data/audio_stream.h"
#include "asr/data/front_end.h"
#include "asr/data/wav.h"
#include "support/catch.h"
#include "support/files.h"
#include "support/process.h"
#include "support/sounds.h"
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

constexpr int mp3 = SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III;
constexpr std::array common_formats{SF_FORMAT_WAV | SF_FORMAT_PCM_16,  SF_FORMAT_AIFF | SF_FORMAT_PCM_16,
                                    SF_FORMAT_AU | SF_FORMAT_PCM_16,   SF_FORMAT_RF64 | SF_FORMAT_PCM_16,
                                    SF_FORMAT_FLAC | SF_FORMAT_PCM_16, SF_FORMAT_OGG | SF_FORMAT_VORBIS,
                                    SF_FORMAT_OGG | SF_FORMAT_OPUS,    mp3};

// Returns a rising tone (a chirp), so that no part of the signal resembles another.
std::vector<float> sweep(double seconds, int sample_rate = 16000) {
  std::vector<float> samples(std::llround(seconds * sample_rate));
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const double time = static_cast<double>(i) / sample_rate;
    samples[i] = static_cast<float>(0.3 * std::sin(2 * std::numbers::pi * time * (300 + (150 * time))));
  }
  return samples;
}

// Returns the samples without their two ends, where a resampler rings.
std::span<const float> middle(const std::vector<float>& samples) {
  return std::span(samples).subspan(500, 7000);
}

}  // namespace

TEST_CASE("Audio at any sample rate and channel count is read as the same mono samples", "[audio]") {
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

TEST_CASE("16-bit samples are encoded as a WAV file with the canonical 44-byte header", "[audio]") {
  using namespace std::string_literals;
  CHECK(encode_wav(std::vector<std::int16_t>{1, -32768, 32767}, 8000) ==
        "RIFF\x2A\0\0\0WAVEfmt \x10\0\0\0\1\0\1\0\x40\x1F\0\0\x80\x3E\0\0\2\0\x10\0"s +
            "data\6\0\0\0\1\0\0\x80\xFF\x7F"s);
}

TEST_CASE("An audio error has a kind, and keeps its hint and setting apart from its message", "[audio]") {
  const Variable without_ffmpeg("PATH", "");
  const Scratch folder;
  const auto error = [&](const std::string& bytes) {
    try {
      read_audio(folder.write("clip", bytes), 16000, 0.1);
    } catch (const Error& thrown) {
      return thrown;
    }
    return Error("no error");
  };
  CHECK(error(std::string("\0\0\0 ftypM4A ", 12)).kind() == ErrorKind::unsupported);
  CHECK(error("PK\3\4").hint() == "unpack it");
  CHECK(error(wav_bytes(sweep(1))).setting() == "max_seconds");
}

TEST_CASE("Downsampling causes no aliasing", "[audio]") {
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
  CHECK(error("<html>Not found</html>") == Mentions{"clip.wav", "web page"});
  CHECK(error(good.substr(0, 30)) == Mentions{"clip.wav", "damaged"});
  CHECK(error(wav_bytes(sine(100, 800, 0.1), 800)) == Mentions{"clip.wav", "800 Hz"});
  CHECK(error(wav_bytes(std::vector{0.0F, 1e38F})) == Mentions{"clip.wav", "out of range"});
  CHECK(error(wav_bytes({})) == Mentions{"clip.wav", "no audio"});
  CHECK(error(good.substr(0, 16044)) == Mentions{"clip.wav", "cut short", "after 0.25 s"});
  CHECK(error(wav_bytes(std::vector{0.0F, std::nanf("")})) == Mentions{"clip.wav", "NaN"});
  CHECK(error(wav_bytes(std::vector<float>(10000))) == Mentions{"clip.wav", "too long"});
  CHECK(error_of([&] { read_audio(folder / "absent.wav", 16000); }) ==
        Mentions{"absent.wav", "No such file"});

  std::string streamed = good;  // A program that writes WAV to a pipe cannot seek back to fill in the size.
  CHECK(error(streamed.replace(40, 4, "\xFF\xFF\xFF\xFF")) == "no error");
}

TEST_CASE("The ffmpeg command suggested for raw PCM is quoted for the shell", "[audio]") {
  const Scratch folder;
  const std::string path = folder.write("it's $(me).wav", std::string(64, '\1'));
  const std::string quoted = "'" + (folder / "it'\\''s $(me).wav");
  CHECK(error_of([&] { read_audio(path, 16000); }) ==
        Mentions{"raw PCM", " -i " + quoted + "' " + quoted + ".wav'"});
}

TEST_CASE("Truncated or damaged audio is detected in every container format", "[audio]") {
  const Scratch folder;
  const std::vector<float> samples = sweep(6);
  const auto error = [&](const std::string& bytes) {
    return error_of([&] { read_audio(folder.write("clip", bytes), 16000); });
  };
  std::vector formats{SF_FORMAT_NIST | SF_FORMAT_PCM_16, SF_FORMAT_W64 | SF_FORMAT_PCM_16};
  formats.insert(formats.end(), common_formats.begin(), common_formats.end());
  for (const int format : formats) {
    CAPTURE(format);
    const std::string whole = encode_sound(samples, format);
    CHECK(error(whole) == "no error");
    CHECK(error(whole.substr(0, (whole.size() * 3 / 4) + 1)) == Mentions{"clip: ", "cut short"});
    // In uncompressed audio, zeroed bytes are only silence.
    if (whole.size() > samples.size() * 2) continue;
    for (const std::size_t at : {whole.size() - 900, whole.size() * 2 / 3})
      CHECK(error(std::string(whole).replace(at, 800, 800, '\0')) == Mentions{"clip: ", "damaged"});
    CHECK(error_of([&] { AudioStream(folder / "clip", 16000, {0.1, 4.8}).read_rest(); }) ==
          Mentions{"damaged"});
  }
}

TEST_CASE("Concatenated audio files are read to the end, even at different sample rates", "[audio]") {
  const Scratch folder;
  const std::vector<float> samples = sweep(1);
  for (const int format : common_formats) {
    CAPTURE(format);
    const std::string first = encode_sound(samples, format);
    const std::vector<float> joined =
        read_audio(folder.write("clip", first + first + encode_sound(sweep(1, 48000), format, 48000)), 16000);
    REQUIRE(joined.size() == 48000);
    for (const long start : {0, 16000, 32000}) CHECK(best_correlation(joined, samples, start) > 0.99);
  }
}

TEST_CASE("Samples that an audio header does not count are read, but trailing tags are not", "[audio]") {
  const Scratch folder;
  const std::vector<float> samples = sweep(1);
  const auto read = [&](const std::string& bytes) { return read_audio(folder.write("clip", bytes), 16000); };
  const std::string whole = wav_bytes(samples);
  // A recorder that is killed leaves too small a size in the header.
  for (const std::size_t counted : {0, 512})
    CHECK((read(wav_bytes(std::span(samples).first(counted)).substr(0, 44) + whole.substr(44)) == samples));
  for (const std::string& tail : {"TAG" + std::string(125, 'x'), std::string(9000, '\0'),
                                  std::string("note\0\x10\0\0", 8) + std::string(4096, 'x')})
    CHECK((read(whole + tail) == samples));

  // Without its first (Xing) frame an MP3 has no stated length, and it may start in mid-frame.
  const std::string bare = encode_sound(sweep(8), mp3).substr(100);
  CHECK(best_correlation(read(bare), std::span<const float>(sweep(8)).last(4000), 124000, 2000) > 0.99);
  CHECK(error_of([&] { read(std::string(bare).insert(bare.size() - 1000, 5000, '\0')); }) ==
        Mentions{"damaged"});
}

TEST_CASE("Reading a segment of an audio file gives the same samples as slicing the whole file", "[audio]") {
  const Scratch folder;
  for (const int format : common_formats) {
    CAPTURE(format);
    const std::string part = encode_sound(sweep(3), format);
    const std::string path = folder.write("clip", part + part);
    const std::vector<float> whole = read_audio(path, 16000);
    for (const double start : {0.0, 1.7, 2.75, 5.5}) {
      CAPTURE(start);
      const std::vector<float> excerpt = AudioStream(path, 16000, {start, start + 0.5}, 0.6).read_rest();
      CHECK(largest_difference(excerpt, std::span(whole).subspan(std::llround(start * 16000), 8000)) < 0.02);
    }
    const auto error = [&](Excerpt excerpt) {
      return error_of([&] { AudioStream(path, 16000, excerpt).read_rest(); });
    };
    CHECK(error({5, 6.2}) == "no error");
    CHECK(error({5, 7}) == Mentions{"ends at 6.00 s", "7 s"});
    CHECK(error({8, 9}) == Mentions{"ends at 6.00 s", "8 s"});
    CHECK(error({.channel = 2}) == Mentions{"no channel 2"});
  }
  const std::string stereo = folder.write("clip", wav_bytes(std::vector{0.5F, 0.25F, 0.0F, -1.0F}, 16000, 2));
  CHECK(AudioStream(stereo, 16000, {.channel = 2}).read_rest() == std::vector{0.25F, -1.0F});
}

TEST_CASE("Digital silence stays silent after resampling", "[audio]") {
  const Scratch folder;
  CHECK(is_silent(read_audio(folder.write("clip.wav", wav_bytes(std::vector(800, 0.1F), 8000)), 16000)));
}

TEST_CASE("Per-utterance CMVN ignores gain and DC offset, and gives each band mean 0 and variance 1",
          "[audio]") {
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
