// The doctor on a machine whose GPUs, if it has any, are hidden. gpu/failures_test.cpp has the rest.

#include "asr/core/gpus.h"
#include "asr/kernels/diagnosis.h"
#include "support/catch.h"
#include "support/files.h"
#include "support/process.h"

namespace asr::test {

TEST_CASE("Cards are found on the bus, and one that goes unused is named", "[doctor]") {
  const Scratch bus;
  const auto plug_in = [&](const std::string& slot, const char* vendor, const char* kind) {
    bus.write(slot + "/vendor", vendor);
    bus.write(slot + "/class", kind);
  };
  plug_in("0000:01:00.0", "0x1002\n", "0x030000\n");
  plug_in("0000:01:00.1", "0x1002\n", "0x040300\n");  // its audio function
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

TEST_CASE("The self-test runs on the CPU too", "[doctor]") {
  const std::string report = run_asr({"doctor", "--self-test"}).out;
  CHECK(report == Mentions{"threads", "products by", survey_gpus().fault, "lstm", "cases agree"});
  CHECK(report.find("FAULT", report.find("relu") - 6) == std::string::npos);
}

}  // namespace asr::test
