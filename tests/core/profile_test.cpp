// These tests check what the profiler counts. Timings are left to the benchmarks.

#include "asr/core/profile.h"

#include <map>

#include "asr/core/file.h"
#include "asr/layers/linear.h"
#include "asr/layers/pointwise.h"
#include "support/process.h"
#include "support/project.h"

namespace asr::test {

TEST_CASE("The profiler counts the kernels and matrix multiplications inside steps, and none outside",
          "[profile]") {
  constexpr Index frames = 200;
  constexpr Index inputs = 24;
  constexpr Index outputs = 40;
  // The precision is f32, because bf16 would add cast kernels to the counts.
  Context ctx(tested_device(), {.threads = 2, .precision = Precision::f32});
  const std::vector<float> values(frames * inputs, 1);
  const Sequence x = Sequence::from_host(ctx, {&values, 1}, inputs);
  const Tensor weight = Tensor::zeros(ctx, {outputs, inputs});
  const auto work = [&] { relu(ctx, relu(ctx, linear(ctx, x, weight, {}))); };

  Profile profile(ctx);
  for (int turn = 0; turn < 3; ++turn) {
    work();
    const Profile::Step step(ctx);
    work();
    const Profile::Span outer(ctx, "outer");
    relu(ctx, x);
  }
  const Profile::Summary summary = profile.summarize();

  std::map<std::string, Index> calls;
  double seconds = 0;
  for (const Profile::Row& row : summary.spans) {
    calls[row.name] = row.calls;
    seconds += row.seconds;
    CHECK(row.product_seconds <= row.seconds);
    const bool multiplies = row.name == "LinearForward" && ctx.device() == Device::cpu();
    CHECK(row.product_flops == (multiplies ? frames * inputs * outputs * 2 * 3 : 0));
  }
  CHECK((calls == decltype(calls){{"LinearForward", 3}, {"PointwiseForward", 6}, {"outer", 3}}));
  CHECK(summary.steps.calls == 3);
  CHECK(seconds > 0);
  CHECK(seconds <= summary.steps.seconds + 1e-9);
}

TEST_CASE("--profile prints a table, and changes no result", "[profile]") {
  const Scratch folder;
  const std::string config = write_tone_project(folder);
  const std::string device = to_string(tested_device());
  const auto train = [&](const std::string& name, Arguments more) {
    more.insert(more.begin(), {"train", "--config", config, "--max-steps", "3", "--device", device, "--out",
                               folder / name});
    return run_asr(more).err;
  };
  CHECK(train("profiled", {"--profile"}) ==
        Mentions{"a mean step", "LstmBackward", "CtcForward", "AdamWUpdate", "waiting for data", "100.0%"});
  CHECK(train("plain", {}).find("a mean step") == std::string::npos);
  CHECK((read_file(folder / "profiled/last.safetensors") == read_file(folder / "plain/last.safetensors")));

  const Outcome scored = run_asr({"eval", "--model", folder / "plain", "--manifest", folder / "dev.csv",
                                  "--device", device, "--profile"});
  CHECK(scored.out == Mentions{"WER"});
  CHECK(scored.err == Mentions{"the whole set", "LstmForward", "features", "search"});
}

}  // namespace asr::test
