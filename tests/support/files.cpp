#include "support/files.h"

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <stdexcept>

namespace asr::test {
namespace {

bool any_assertion_failed = false;

}  // namespace

Scratch::Scratch() {
  std::string name = (std::filesystem::temp_directory_path() / "asr-test-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Scratch::write(std::string_view name, std::string_view contents) const {
  const std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << contents;
  return file.string();
}

std::string wav_bytes(std::span<const float> interleaved, int sample_rate, int channels) {
  const auto number = [](std::size_t value, int bytes) {
    std::string little_endian;
    for (int i = 0; i < bytes; ++i) little_endian += static_cast<char>(value >> (8 * i));
    return little_endian;
  };
  const std::size_t size = interleaved.size_bytes();
  const std::size_t frame = sizeof(float) * channels;
  return "RIFF" + number(36 + size, 4) + "WAVEfmt " + number(16, 4) + number(3, 2) + number(channels, 2) +
         number(sample_rate, 4) + number(frame * sample_rate, 4) + number(frame, 2) + number(32, 2) + "data" +
         number(size, 4) + std::string(reinterpret_cast<const char*>(interleaved.data()), size);
}

std::string stored_file(std::string_view name) {
  return ASR_SOURCE_DIR "/tests/fixtures/" + std::string(name);
}

void note_failed_assertion() { any_assertion_failed = true; }

void skip(const std::string& reason) {
  constexpr int skipped_status = 77;  // This is CTest's SKIP_RETURN_CODE in tests/CMakeLists.txt.
  std::cout.flush();
  std::cerr << (any_assertion_failed ? "an earlier assertion failed, and the rest is skipped: " : "skipped: ")
            << reason << '\n';
  std::_Exit(any_assertion_failed ? 1 : skipped_status);
}

std::string shared(const std::string& name) {
  const std::string folder = ASR_SOURCE_DIR "/../shared/";
  if (!std::filesystem::exists(folder)) skip("these tests need " + folder);
  return folder + name;
}

}  // namespace asr::test
