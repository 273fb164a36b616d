// The libFuzzer entry points, normally run through scripts/fuzz. Usage: asr-fuzz --target=NAME [--seeds=DIR]
// [libFuzzer's arguments], or asr-fuzz --list. libFuzzer ignores options with two dashes.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>

#include "asr/core/error.h"
#include "asr/core/output_file.h"
#include "fuzz/targets.h"

namespace {

const asr::test::FuzzTarget* chosen = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's declarations
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  using namespace asr::test;
  setenv("PATH", "", 1);  // Hides FFmpeg, which is slow to start and is not what is fuzzed.
  const std::vector<std::string> arguments(*argv, *argv + *argc);
  for (const FuzzTarget& target : fuzz_targets()) {
    if (std::ranges::count(arguments, "--target=" + std::string(target.name)) > 0) chosen = &target;
  }
  if (chosen == nullptr) {
    for (const FuzzTarget& target : fuzz_targets()) std::cout << target.name << '\n';
    std::exit(std::ranges::count(arguments, "--list") > 0 ? 0 : 2);
  }
  for (const std::string& argument : arguments) {
    if (!argument.starts_with("--seeds=")) continue;
    int number = 0;
    for (const std::string& seed : seeds_of(chosen->name))
      asr::replace_file(argument.substr(argument.find('=') + 1) + "/seed-" + std::to_string(++number), seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const asr::test::Scratch folder;
  try {
    chosen->run(folder, {reinterpret_cast<const char*>(data), size});
  } catch (const asr::Error&) {
    return 0;
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
