#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
using ListenerBase = Catch::EventListenerBase;
using ListenerResult = void;
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
using ListenerBase = Catch::TestEventListenerBase;
using ListenerResult = bool;
#endif

#include <cstdlib>

#include "support/files.h"
#include "support/machine.h"

namespace {

struct FailureListener final : ListenerBase {
  using ListenerBase::ListenerBase;

  // NOLINTNEXTLINE(readability-identifier-naming): Catch2's name
  ListenerResult assertionEnded(const Catch::AssertionStats& stats) override {
    if (!stats.assertionResult.isOk()) asr::test::note_failed_assertion();
    return static_cast<ListenerResult>(true);
  }
};

}  // namespace

CATCH_REGISTER_LISTENER(FailureListener)

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): Catch2 reports what tests throw
  // Hide the other GPUs, so that `--device auto` selects the device under test on any machine.
  setenv("CUDA_VISIBLE_DEVICES", asr::test::tested_device() == asr::Device::cpu() ? "-1" : "0", 1);
  // Tests download nothing, and their tones are no voice.
  setenv("ASR_VAD", "none", 1);
  return Catch::Session().run(argc, argv) == 0 ? 0 : 1;
}
