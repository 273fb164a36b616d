// The launches, memory traffic and FLOPs that the model workloads cost on a GPU, independent of its speed.

#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/process.h"

namespace asr::test {

TEST_CASE("Full-size workloads stay within their GPU cost budgets", "[cost]") {
  struct Budget {
    const char* name;
    double gigabytes;
    double peak_gigabytes;
    long launches;
    double tensor_core_share;
  };
  for (const Budget& budget : {Budget{"wav2vec2-step", 35, 5.4, 400, 0.99},
                               {"conformer-step", 40, 6.5, 900, 0.99},
                               {"ds2-step", 31, 8.7, 150, 0.99},
                               {"rnnt-loss", 20, 0.3, 375, 0.99},
                               {"wav2vec2-decode", 46, 4.8, 170, 0.99},
                               {"transducer-decode", 2, 0.11, 100, 0.93},
                               {"parakeet-step", 107, 18, 2150, 0.99},
                               {"parakeet-lora-step", 30, 3.7, 3300, 0.99},
                               {"parakeet-decode", 45, 5.5, 960, 0.99}}) {
    CAPTURE(budget.name);
    const Outcome outcome = Program({budget.name}, "", -1, ASR_GPU_COST).wait();
    REQUIRE(outcome.status == 0);
    const nlohmann::json cost = nlohmann::json::parse(outcome.out);
    CHECK(cost["name"] == budget.name);
    CHECK(cost["bytes"].get<double>() <= 1e9 * budget.gigabytes);
    CHECK(cost["peak_bytes"].get<double>() <= 1e9 * budget.peak_gigabytes);
    CHECK(cost["launches"].get<long>() <= budget.launches);
    CHECK(cost["tensor_core_share"].get<double>() >= budget.tensor_core_share);
    CHECK(cost["waits"].get<long>() == 1);
  }
}

TEST_CASE("Whisper's decoding stays within its GPU cost budget for each token", "[cost]") {
  constexpr long steps = 100;  // The prefix of three tokens, 96 of text, and the end.
  const Outcome outcome = Program({"whisper-decode"}, "", -1, ASR_GPU_COST).wait();
  REQUIRE(outcome.status == 0);
  const nlohmann::json cost = nlohmann::json::parse(outcome.out);
  CHECK(cost["launches"].get<long>() <= 150 * steps);
  CHECK(cost["launches"].get<long>() >= 100 * steps);
  // Two more waits fetch the languages and the attention scores.
  CHECK(cost["waits"].get<long>() <= 2 + (steps / 16));
  CHECK(cost["bytes"].get<double>() <= 345e9);
  CHECK(cost["peak_bytes"].get<double>() <= 4.5e9);
}

}  // namespace asr::test
