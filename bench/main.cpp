// asr-bench: times each kernel's forward and backward pass, after checking its results against the reference.

#include <benchmark/benchmark.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <map>
#include <utility>

#include "asr/core/file.h"
#include "asr/core/precision.h"
#include "asr/core/stopwatch.h"
#include "asr/core/tape.h"
#include "asr/kernels/back_end.h"
#include "model_workloads.h"
#include "peak.h"
#include "workloads.h"

namespace asr::bench {
namespace {

// Gradient buffers are allocated on every pass, as they are for activations in training.
void forward_and_backward(Context& ctx, const selftest::Case& timed, std::vector<Tensor> inputs,
                          std::vector<Tensor>& upstream) {
  Tape tape(ctx);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (timed.inputs[i].differentiable) inputs[i].track();
  }
  const std::vector<Tensor> outputs = timed.run(ctx, inputs);
  for (std::size_t i = 0; i < outputs.size() && outputs[i].gradient(); ++i) {
    const Shape& shape = outputs[i].shape();
    if (i == upstream.size())
      upstream.push_back(Tensor::from_host(ctx, shape, selftest::random_input("dy", shape).values));
    outputs[i].gradient().tensor(ctx).copy_from(ctx, upstream[i]);
  }
  tape.backward();
}

// Peak memory so far: the whole process's on the CPU, or the memory pool's on a GPU.
double peak_bytes(const Context& ctx) {
  if (ctx.device() != Device::cpu()) return static_cast<double>(ctx.pool_stats().peak_bytes);
  const std::string status = read_file("/proc/self/status");
  return 1024 * std::stod(status.substr(status.find(':', status.find("VmHWM")) + 1));
}

class Runner {
 public:
  explicit Runner(Context& ctx) : ctx_(ctx) {}

  // Google Benchmark calls this several times in a row for a workload. The first call builds and checks its
  // case.
  void measure(benchmark::State& state, const Workload& workload) {
    if (std::exchange(current_, workload.name) != workload.name) {
      case_ = workload.make();
      fault_ = selftest::check(ctx_, workload.make_checked ? workload.make_checked() : case_, 1);
    }
    if (!fault_.empty()) {
      failed_ = true;
      state.SkipWithError(fault_.c_str());
      return;
    }
    const std::vector<Tensor> inputs = upload_inputs(ctx_, case_);
    std::vector<Tensor> upstream;
    forward_and_backward(ctx_, case_, inputs, upstream);
    ctx_.synchronize();
    while (state.KeepRunningBatch(passes_)) {
      for (int pass = 0; pass < passes_; ++pass) forward_and_backward(ctx_, case_, inputs, upstream);
      ctx_.synchronize();
    }

    const bool products = case_.flops > 0;
    state.counters[products ? "GFLOP" : "GB"] = {(products ? case_.flops : case_.bytes) / 1e9,
                                                 benchmark::Counter::kIsIterationInvariantRate};
    state.counters["peak_MB"] = peak_bytes(ctx_) / 1e6;
  }

  bool failed() const { return failed_; }

 private:
  Context& ctx_;
  // The number of passes between synchronisations. As in training, the host queues a GPU's work ahead of
  // time.
  int passes_ = ctx_.device() == Device::cpu() ? 1 : 10;
  std::string current_;
  selftest::Case case_;
  std::string fault_;
  bool failed_ = false;
};

void print_median_time(Context& ctx, const ModelWorkload& workload, Repetition repetition) {
  std::vector<double> seconds;
  Stopwatch clock;
  repetition.lap = [&] { seconds.push_back(clock.lap()); };
  workload.run(ctx, repetition);
  seconds.erase(seconds.begin());  // drops the warm-up round
  std::ranges::sort(seconds);
  std::printf("{\"name\": \"%s\", \"ms\": %.3f}\n", workload.name.c_str(),
              1e3 * seconds.at(seconds.size() / 2));
}

int run(int argc, char** argv) {
  const std::vector<Workload> all = workloads();
  const std::map<std::string, void (*)(benchmark::State&, Context&)> peaks{
      {"peak-products", measure_peak_matmul},
      {"peak-int8", measure_peak_int8},
      {"peak-memory", measure_peak_memory}};
  std::vector<std::string> known(all.size());
  std::ranges::transform(all, known.begin(), &Workload::name);
  for (const auto& [name, measure] : peaks) known.push_back(name);

  CLI::App app("Checks and times each kernel, forward and backward.", "asr-bench");
  app.footer(
      "Google Benchmark's --benchmark_* options work too.\n\nExample:\n  asr-bench ctc-chars lstm-small");
  std::vector<std::string> chosen = known;
  std::string device = "cpu";
  ContextOptions options;
  std::string precision = "auto";
  app.add_option("workloads", chosen, "Default: all")->check(CLI::IsMember(known));
  app.add_option("--device", device, "Device: cpu (default) or cuda[:N]")->check([](const std::string& name) {
    return parse_device(name) ? "" : "it is cpu or cuda[:N]";
  });
  app.add_option("--threads", options.threads, "CPU threads; default: one per core")
      ->check(CLI::Range(1, 1024));
  app.add_option("--precision", precision, "Number format for matrix multiplication")
      ->check(CLI::IsMember(precision_names()));
  const std::vector<ModelWorkload> models = model_workloads();
  std::vector<std::string> model_names(models.size());
  std::ranges::transform(models, model_names.begin(), &ModelWorkload::name);
  std::string model;
  Repetition repetition{.rounds = 5};
  CLI::Option* whole = app.add_option("--workload", model,
                                      "Time a whole training step or decoding job instead, and print JSON")
                           ->check(CLI::IsMember(model_names));
  app.add_option("--rounds", repetition.rounds, "Timed repetitions of the workload; default: 5")
      ->check(CLI::Range(1, 1000))
      ->needs(whole);
  app.add_flag("--small", repetition.small, "Run the workload on two one-second clips")->needs(whole);
  app.allow_extras();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  std::vector<std::string> extras = app.remaining();
  std::vector<char*> passed{argv[0]};
  for (std::string& extra : extras) passed.push_back(extra.data());
  int count = static_cast<int>(passed.size());
  benchmark::Initialize(&count, passed.data());
  if (benchmark::ReportUnrecognizedArguments(count, passed.data())) return 2;

  options.precision = parse_precision(precision);
  Context ctx(parse_device(device).value_or(Device::cpu()), options);
  if (!model.empty()) {
    print_median_time(ctx, *std::ranges::find(models, model, &ModelWorkload::name), repetition);
    return 0;
  }
  Runner runner(ctx);
  benchmark::AddCustomContext("device", kernels::describe(ctx));
  const auto offer = [&](const std::string& name, const auto& measure) {
    if (std::ranges::count(chosen, name) == 0) return;
    benchmark::RegisterBenchmark(name.c_str(), measure)->UseRealTime()->Unit(benchmark::kMillisecond);
  };
  for (const Workload& workload : all)
    offer(workload.name, [&](benchmark::State& state) { runner.measure(state, workload); });
  for (const auto& peak : peaks) {
    if (ctx.device() == Device::cpu())
      offer(peak.first, [&](benchmark::State& state) { peak.second(state, ctx); });
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return runner.failed() ? 1 : 0;
}

}  // namespace
}  // namespace asr::bench

int main(int argc, char** argv) {
  try {
    return asr::bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "asr-bench: %s\n", error.what());
    return 1;
  }
}
