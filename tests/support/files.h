#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace asr::test {

/// A temporary folder, which is removed with its contents at the end of the scope.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  std::string operator/(std::string_view name) const { return (path_ / name).string(); }
  /// Writes a file in the folder, creating any parent folders, and returns its path.
  std::string write(std::string_view name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

/// Returns the bytes of a 32-bit float WAV file, made without libsndfile so that it can test the reader.
std::string wav_bytes(std::span<const float> interleaved, int sample_rate = 16000, int channels = 1);

/// Returns the path of a file under tests/fixtures.
std::string stored_file(std::string_view name);

/// Ends the process with the status of a skipped test, or of a failed test if any assertion has failed in
/// this process.
[[noreturn]] void skip(const std::string& reason);
/// Makes a later `skip` end the process as a failure. The test runner calls it for each failed assertion.
void note_failed_assertion();

/// Returns the path of a file in the test data folder `shared`, which lies beside the checkout. Calls `skip`
/// if that folder is missing.
std::string shared(const std::string& name);

}  // namespace asr::test
