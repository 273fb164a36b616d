#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace asr::test {

/// A new folder, removed with its contents at the end of the scope.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  std::string operator/(std::string_view name) const { return (path_ / name).string(); }
  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

/// A WAV file of 32-bit floats, written without the library that reads it.
std::string wav_bytes(std::span<const float> interleaved, int sample_rate = 16000, int channels = 1);

/// A file under tests/fixtures.
std::string stored_file(std::string_view name);

/// Ends the process as a skipped test.
[[noreturn]] void skip(const std::string& reason);

/// A file in the folder `shared` beside the checkout. Without that, the process ends as skipped.
std::string shared(const std::string& name);

}  // namespace asr::test
