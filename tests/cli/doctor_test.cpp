// Tests of `asr doctor` with any GPUs hidden. gpu/failures_test.cpp tests it with simulated GPUs.

#include <sstream>

#include "asr/core/gpus.h"
#include "asr/kernels/diagnosis.h"
#include "support/catch.h"
#include "support/files.h"
#include "support/process.h"

namespace asr::test {

TEST_CASE("The doctor finds GPUs on the PCI bus, and reports those that cannot be used", "[doctor]") {
  const Scratch bus;
  const auto plug_in = [&](const std::string& slot, const char* vendor, const char* kind) {
    bus.write(slot + "/vendor", vendor);
    bus.write(slot + "/class", kind);
  };
  plug_in("0000:01:00.0", "0x1002\n", "0x030000\n");
  plug_in("0000:01:00.1", "0x1002\n", "0x040300\n");  // The AMD card's audio device is not a second GPU.
  plug_in("0000:02:00.0", "0x10de\n", "0x030200\n");
  plug_in("0000:03:00.0", "0x8086\n", "0x030000\n");
  const kernels::Cards cards = kernels::find_cards(bus / "");
  CHECK(cards.amd == 1);
  CHECK(cards.nvidia == 1);

  std::string report;
  for (const kernels::Finding& finding : kernels::diagnose(cards)) {
    report += (finding.fault ? "fault " : "") + finding.subject + ": " + finding.text + "\n";
  }
  CHECK(report == Mentions{"\nAMD GPU: present but unused", "\nfault GPU: " + survey_gpus().fault});
}

TEST_CASE("Every group of the self-test passes on the CPU", "[doctor]") {
  // A machine that has an NVIDIA card reports the hidden card as a fault, whatever the self-test finds.
  const Outcome machine = run_asr({"doctor"});
  CHECK(machine.out == Mentions{"threads", survey_gpus().fault});
  const Outcome tested = run_asr({"doctor", "--self-test"});
  CHECK(tested.status == machine.status);
  REQUIRE(tested.out.starts_with(machine.out));

  const std::string groups = run_asr({"doctor", "--list-groups"}).out;
  CHECK(groups == Mentions{"lstm\n", "nccl\n"});
  std::istringstream names(groups);
  std::istringstream results(tested.out.substr(machine.out.size()));
  for (std::string name, result; std::getline(names, name);) {
    REQUIRE(std::getline(results, result));
    CAPTURE(result);
    CHECK(result.starts_with("      " + name));  // A failed group's line starts with FAULT instead.
    CHECK(result.ends_with(name == "nccl" ? "it needs a GPU" : "cases agree"));
  }
}

}  // namespace asr::test
