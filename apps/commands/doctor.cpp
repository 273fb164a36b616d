#include <fmt/format.h>

#include <algorithm>

#include "asr/core/error.h"
#include "asr/kernels/diagnosis.h"
#include "asr/selftest/suite.h"
#include "asr/train/job.h"
#include "commands.h"
#include "commands/isolation.h"
#include "options/compute.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

struct DoctorArguments {
  bool self_test = false;
  std::vector<std::string> groups;
  bool list_groups = false;
  bool single_process = false;
  ComputeOptions compute;
};

bool report(const kernels::Finding& finding) {
  print_result(
      printable(fmt::format("{:<6}{:<22}{}", finding.fault ? "FAULT" : "", finding.subject, finding.text)));
  return !finding.fault;
}

bool report_machine() {
  bool passed = true;
  for (const kernels::Finding& finding : kernels::diagnose(kernels::find_cards())) passed &= report(finding);
  const std::string mpi = mpi_library();
  report(
      {"MPI", mpi.empty() ? "not in this build, so data-parallel training is limited to one machine" : mpi});
  return passed;
}

kernels::Finding nccl_finding(Context& ctx) {
  if (ctx.device() == Device::cpu()) return {"nccl", "skipped: it needs a GPU"};
  if (const std::string missing = nccl_fault(); !missing.empty()) return {"nccl", "skipped: " + missing};
  try {
    rehearse_nccl(ctx);
    return {"nccl", "starts, copies data as one rank, and stops; all-reduce between GPUs is not tested"};
  } catch (const Error& error) {
    return {"nccl", error.what(), true};
  }
}

// The GPU and CPU self-test. It has one group of test cases for each kernel, and a last group for NCCL.
class SelfTest {
 public:
  explicit SelfTest(const DoctorArguments& args) : compute_(args.compute) {
    for (const selftest::Group& group : suite_) names_.push_back(group.kernel);
    names_.emplace_back("nccl");
    for (const std::string& name : args.groups) {
      if (std::ranges::count(names_, name) == 0)
        throw UsageError(fmt::format("--group takes one of {}; not \"{}\"", fmt::join(names_, ", "), name));
    }
    if (!args.groups.empty())
      std::erase_if(names_,
                    [&](const std::string& name) { return std::ranges::count(args.groups, name) == 0; });
  }

  const std::vector<std::string>& names() const { return names_; }

  // Checks a group's kernels against their reference implementations, and against the CPU in f32. The first
  // call opens the device.
  bool run(const std::string& name) {
    if (!ctx_) ctx_ = compute_.open();
    const auto group = std::ranges::find(suite_, name, &selftest::Group::kernel);
    if (group == suite_.end()) return report(nccl_finding(*ctx_));
    Context cpu(Device::cpu(), {.threads = 1, .precision = Precision::f32});
    const std::string fault = selftest::check_group(*ctx_, cpu, *group);
    return report(
        {name, fault.empty() ? fmt::format("{} cases agree", group->cases.size()) : fault, !fault.empty()});
  }

 private:
  const ComputeOptions& compute_;
  std::vector<selftest::Group> suite_ = selftest::suite();
  std::vector<std::string> names_;
  std::unique_ptr<Context> ctx_;
};

int doctor(const DoctorArguments& args) {
  if (!args.self_test && args.groups.empty() && !args.list_groups) return report_machine() ? 0 : 1;
  SelfTest test(args);
  if (args.list_groups) {
    for (const std::string& name : test.names()) print_result(name);
    return 0;
  }
  // The hardware report also runs as a step, in a child process, because it initialises CUDA.
  const std::size_t steps = 1 + test.names().size();
  const auto run = [&](std::size_t step) {
    return step == 0 ? report_machine() : test.run(test.names()[step - 1]);
  };
  if (args.single_process) {
    bool passed = true;
    for (std::size_t step = 0; step < steps; ++step) passed &= run(step);
    return passed ? 0 : 1;
  }
  return run_isolated(steps, run, [&](std::size_t step, const std::string& how) {
    report({step == 0 ? "machine" : test.names()[step - 1], "the process " + how, true});
  });
}

}  // namespace

Action define_doctor(Options& options) {
  const auto args = std::make_shared<DoctorArguments>();
  options.group("Self-test");
  options.flag(
      "--self-test", args->self_test,
      "Also run every kernel on the device, and compare its results with a reference and with the CPU");
  options.repeated("--group", "NAME", args->groups,
                   "Run only this group of the self-test's cases; may be repeated");
  options.flag("--list-groups", args->list_groups, "Print the names of the self-test's groups");
  options.flag("--single-process", args->single_process,
               "Run the self-test without child processes, for a debugger or compute-sanitizer");
  args->compute.define(options);
  return [args] { return doctor(*args); };
}

}  // namespace asr::app
