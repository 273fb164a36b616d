#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include <cstdlib>

#include "support/machine.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): Catch2 reports what tests throw
  // So that `--device auto` means the device under test on any machine.
  setenv("CUDA_VISIBLE_DEVICES", asr::test::tested_device() == asr::Device::cpu() ? "-1" : "0", 1);
  return Catch::Session().run(argc, argv) == 0 ? 0 : 1;
}
