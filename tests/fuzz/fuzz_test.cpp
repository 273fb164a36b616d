// Runs the fuzz targets on deterministic mutations of their seed inputs, as a short, repeatable version of
// scripts/fuzz.

#include <array>

#include "asr/core/random.h"
#include "fuzz/targets.h"
#include "support/catch.h"
#include "support/process.h"

namespace asr::test {
namespace {

// Applies one random mutation. Most land near the start of the input, where the headers are.
void mutate(std::string& bytes, const std::string& other, Random& random) {
  const auto place_in = [&](const std::string& text) {
    return random.below(1 + random.below(std::ssize(text) + 1));
  };
  const std::int64_t at = place_in(bytes);
  const std::array<std::string, 6> extremes{
      std::string(4, '\0'), "\xFF\xFF\xFF\xFF", "\xFF\xFF\xFF\x7F", "99999999999999999999", "\"", "\n"};
  switch (random.below(5)) {
    case 0: bytes.replace(at, 1, 1, static_cast<char>(random.below(256))); break;
    case 1: bytes.replace(at, 4, extremes.at(random.below(extremes.size()))); break;
    case 2: bytes.erase(at, 1 + random.below(16)); break;
    case 3: bytes.insert(at, other.substr(place_in(other), random.below(64))); break;
    default: bytes.resize(bytes.size() - at);
  }
}

}  // namespace

TEST_CASE("Every parser accepts its fuzz seeds, and throws nothing but Error on mutated ones", "[fuzz]") {
  const Variable without_ffmpeg("PATH", "");  // Starting it for each input would take minutes.
  for (const FuzzTarget& target : fuzz_targets()) {
    const Scratch folder;
    const std::vector<std::string> seeds = seeds_of(target.name);
    CAPTURE(target.name);
    CHECK(error_of([&] { target.run(folder, seeds.front()); }) == "no error");
    for (int trial = 0; trial < 400; ++trial) {
      Random random = Random(1).fork(target.name).fork(trial);
      std::string bytes = seeds[trial % seeds.size()];
      for (auto left = 1 + random.below(3); left > 0; --left)
        mutate(bytes, seeds[random.below(std::ssize(seeds))], random);
      CAPTURE(trial);
      REQUIRE_NOTHROW(error_of([&] { target.run(folder, bytes); }));
    }
  }
}

}  // namespace asr::test
