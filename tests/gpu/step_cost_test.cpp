// The kernel launches and host-device transfers that a training step costs, independent of the GPU's speed.

#include "gpu/card.h"
#include "support/project.h"

namespace asr::test {

TEST_CASE("A training step stays within its budget of kernel launches, transfers and bytes",
          "[training][slow-when-sanitized]") {
  struct Budget {
    const char* preset;
    long launches;
    long transfers;
    long copied_kib;
  };
  for (const Budget& budget :
       {Budget{"ds2-small", 82, 28, 8300}, {"rnnt-small", 130, 44, 8320}, {"conformer-small", 245, 16, 1}}) {
    CAPTURE(budget.preset);
    Project project;
    const std::string text = "ab";
    project.folder.write("clip.wav", wav_bytes(speak(text)));
    project.config.train = project.config.dev = {project.folder.write(
        "three.csv", "wav_filename,transcript\nclip.wav,ab\nclip.wav,ba\nclip.wav,ab\n")};
    project.config.arch = budget.preset;
    project.config.batch_size = 1;
    project.config.epochs = 1;
    project.config.augment.speeds = {1};
    std::vector<sim::Counters> counts;
    project.after_step = [&] { counts.push_back(sim::counters()); };
    project.run();
    REQUIRE(counts.size() == 3);  // the second step uploads the third one's features
    const auto spent = [&](long sim::Counters::* counter) { return counts[1].*counter - counts[0].*counter; };

    CHECK(spent(&sim::Counters::host_waits) == 1);
    CHECK(spent(&sim::Counters::launches) <= budget.launches);
    CHECK(spent(&sim::Counters::transfers) <= budget.transfers);
    CHECK(spent(&sim::Counters::copied_bytes) <= budget.copied_kib * 1024);
    const long feature_bytes = std::ssize(speak(text)) / 160 * 80 * 4;
    CHECK(spent(&sim::Counters::uploaded_bytes) <= feature_bytes + 1024);  // plus lengths and labels
    CHECK(spent(&sim::Counters::downloaded_bytes) <= 16);                  // the losses and the gradient norm
  }
}

}  // namespace asr::test
